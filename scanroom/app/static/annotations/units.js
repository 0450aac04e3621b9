// Sizes and durations in words.

import { counted } from "../shell/words.js";
import { isLine, lengthOf, pathsOf } from "./model/shapes.js";

const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const duration = (seconds) => (seconds < 100 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`);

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
