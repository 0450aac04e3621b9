// Sizes, times and counts in words.

import { isLine, lengthOf, pathsOf } from "./model/shapes.js";

const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const counted = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;
export const duration = (seconds) => (seconds < 100 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`);

export function moment(iso) {
  const date = new Date(iso);
  return (date.toDateString() === new Date().toDateString() ? clock : calendar).format(date);
}

/** Without a pixel size, sizes are in pixels. */
export function unitsAt(mpp) {
  function area(px2) {
    const um2 = px2 * mpp ** 2;
    if (!mpp) return `${whole.format(px2)} px²`;
    return um2 && um2 < 1e4 ? `${figures.format(um2)} µm²` : `${figures.format(um2 / 1e6)} mm²`;
  }
  function length(px) {
    if (!mpp) return `${whole.format(px)} px`;
    return px * mpp < 1000 ? `${figures.format(px * mpp)} µm` : `${figures.format((px * mpp) / 1000)} mm`;
  }
  function size(region) {
    if (region.area) return area(region.area);
    return isLine(region.geometry) ? length(lengthOf(region.geometry)) : counted(pathsOf(region.geometry).length, "point");
  }
  return { area, size };
}
