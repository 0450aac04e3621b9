// A canvas of the page's own that lies over the slide.

import { element } from "../shell/dom.js";

export const surfaceOver = (osd, className) => osd.canvas.appendChild(element("canvas", { className }));

/** The canvas's context, blank and as large as the viewer is in the screen's own pixels. */
export function cleared(canvas, osd) {
  const { x, y } = osd.viewport.getContainerSize();
  const [width, height] = [x, y].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  return context;
}
