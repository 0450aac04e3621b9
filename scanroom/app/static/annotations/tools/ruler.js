// Measures a length. The line is saved like any region, and never counts in the score.

import { stopwatch } from "../model/clock.js";
import { UNKNOWN } from "../model/labels.js";
import { create } from "../model/operations.js";
import { rounded } from "../model/shapes.js";
import { caption, emphasise, trace } from "../stage/paint.js";

export const rulerTool = ({ editor, units }) => ({
  draws: true,
  down(start) {
    const seconds = stopwatch();
    let geometry;
    return {
      move: ({ point }) => (geometry = { type: "LineString", coordinates: [start.point, point].map(rounded) }),
      up: () => create(editor, geometry, seconds(), UNKNOWN),
      paint(context, px, view) {
        emphasise(context, trace(geometry, px, view), px);
        caption(context, units.size({ geometry }), geometry.coordinates[1]);
      },
    };
  },
});
