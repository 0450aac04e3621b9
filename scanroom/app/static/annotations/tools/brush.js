// The brush and the eraser. Their size is fixed on screen, so zooming in makes them finer.

import { swept } from "../model/clipping.js";
import { stopwatch } from "../model/clock.js";
import { create, extend, subtract, touched } from "../model/operations.js";
import { distance } from "../model/shapes.js";
import { emphasise, stroke } from "../stage/paint.js";

const ROUNDNESS_PX = 0.4;

/** A stroke that touches the selected region extends it. Any other starts a new one. */
export function brushTool({ editor, labels, brushSize }, erasing = false) {
  function apply(points, radius, start, seconds) {
    const geometry = swept(points, radius, ROUNDNESS_PX * start.px);
    if (erasing || start.alt) return subtract(editor, "erased", geometry, seconds);
    const selected = editor.selected.filter((region) => editor.shows(region));
    const host = start.shift ? selected.find(({ area }) => area) : touched(selected, geometry)[0];
    if (host) extend(editor, host, geometry, seconds);
    else create(editor, geometry, seconds);
  }

  return {
    draws: true,
    hasSize: true,
    down(start) {
      const points = [start.point];
      const line = new Path2D();
      line.moveTo(...start.point);
      const radius = (brushSize.valueAsNumber / 2) * start.px;
      const seconds = stopwatch();
      const end = () => apply(points, radius, start, seconds());
      return {
        tap: end,
        up: end,
        move({ point }) {
          // A slow hand gives hundreds of points to a brush's width, which add nothing but work.
          if (points.length > 1 && distance(points.at(-2), points.at(-1)) < radius / 5) points.pop();
          points.push(point);
          line.lineTo(...point);
        },
        paint(context) {
          const colour = labels.colour(editor.selected[0]?.label ?? editor.newLabel);
          stroke(context, line, erasing || start.alt ? "#ffffffb0" : `${colour}90`, 2 * radius);
        },
      };
    },
    paint(context, px, _, at) {
      if (!at) return;
      const rim = new Path2D();
      rim.arc(...at.point, (brushSize.valueAsNumber / 2) * px, 0, 2 * Math.PI);
      emphasise(context, rim, px / 2);
    },
  };
}

export const eraserTool = (page) => brushTool(page, true);
