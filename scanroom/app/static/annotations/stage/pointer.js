// Turns mouse, pen and touch into a tool's gestures, or into panning and zooming.
//
// A tool's `down(at)` returns a gesture: {move, up, tap, paint, pans}, all optional. `up` ends a drag
// and `tap` a press that stayed put. `at` is {point, reach, px, shift, alt}.

import { distance } from "../model/shapes.js";

const SLOP_PX = { mouse: 3, pen: 5, touch: 8 };
const REACH_PX = { mouse: 7, pen: 10, touch: 18 };
const LONG_PRESS_MS = 550;
const MIDDLE_BUTTON = 1;
const ERASER_BUTTON = 5;

export class Pointer {
  tool = null;
  /** Where the pointer is, or null while it is off the slide. */
  at = null;
  holdingSpace = false;
  #press = null;
  #fingers = new Map();
  #hasPen = false;

  /** `eraser` serves the back end of a pen; `openMenu(at, clientPoint)` a right click or long press. */
  constructor(stage, { eraser, openMenu }) {
    Object.assign(this, { stage, eraser, openMenu });
    const on = (type, handle) => stage.canvas.addEventListener(type, (event) => {
      event.stopPropagation();
      handle(event);
      stage.refresh();
    });
    on("pointerdown", (event) => this.#down(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", (event) => this.#up(event));
    on("pointercancel", (event) => this.#up(event));
    on("pointerleave", () => this.#hover(null));
    on("contextmenu", (event) => {
      event.preventDefault();
      if (!this.#press) openMenu(this.#locate(event), [event.clientX, event.clientY]);
    });
    stage.onTop = (...canvas) => {
      if (this.#press?.dragging && this.#press.gesture.paint) this.#press.gesture.paint(...canvas);
      else this.tool.paint?.(...canvas, this.at);
    };
  }

  /** Drop the gesture under way. Returns whether there was one. */
  cancel() {
    const press = this.#press;
    clearTimeout(press?.timer);
    this.#press = null;
    return Boolean(press);
  }

  #down(event) {
    if (event.button === 2) return;
    this.stage.osd.canvas.focus({ preventScroll: true });
    this.stage.canvas.setPointerCapture(event.pointerId);
    this.#hasPen ||= event.pointerType === "pen";
    const finger = event.pointerType === "touch";
    // A finger during a pen stroke is a palm.
    if (finger && this.#press?.type === "pen") return;
    if (finger) this.#fingers.set(event.pointerId, this.#onScreen(event));
    else this.#fingers.clear();
    this.cancel();
    if (this.#fingers.size > 1) return;
    const at = this.#locate(event);
    const panning = this.holdingSpace || event.button === MIDDLE_BUTTON || (finger && this.#hasPen && this.tool.draws);
    const tool = event.button === ERASER_BUTTON ? this.eraser : this.tool;
    const gesture = panning ? { pans: true } : tool.down(at);
    this.#press = { id: event.pointerId, type: event.pointerType, gesture, at, last: this.#onScreen(event) };
    if (event.pointerType !== "mouse" && !tool.draws) {
      this.#press.timer = setTimeout(() => {
        this.cancel();
        this.openMenu(at, [event.clientX, event.clientY]);
      }, LONG_PRESS_MS);
    }
  }

  #move(event) {
    const press = this.#press;
    const spot = this.#onScreen(event);
    if (this.#fingers.has(event.pointerId)) this.#pinch(event.pointerId, spot);
    if (!press) return event.pointerType === "touch" || this.#hover(this.#locate(event));
    if (press.id !== event.pointerId) return;
    press.dragging ||= distance(press.last, spot) > SLOP_PX[press.type];
    if (!press.dragging) return;
    clearTimeout(press.timer);
    if (press.gesture.pans) this.stage.drag(press.last, spot);
    const samples = event.getCoalescedEvents?.() ?? [];
    for (const sample of samples.length ? samples : [event]) press.gesture.move?.(this.#locate(sample));
    press.last = spot;
    this.at = this.#locate(event);
  }

  /** A stroke that the browser cancels is kept as far as it got. */
  #up(event) {
    this.#fingers.delete(event.pointerId);
    const press = this.#press;
    if (press?.id !== event.pointerId) return;
    this.cancel();
    if (press.dragging) press.gesture.up?.();
    else if (event.type === "pointerup") press.gesture.tap?.();
  }

  #pinch(id, spot) {
    const before = [...this.#fingers.values()];
    const after = [...this.#fingers.set(id, spot).values()];
    if (before.length !== 2) return;
    const middle = ([a, b]) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
    this.stage.drag(middle(before), middle(after), distance(...after) / distance(...before) || 1);
  }

  #hover(at) {
    this.at = at;
    this.stage.editor.hover(at && !this.tool.draws ? this.stage.editor.regionAt(at.point, at.reach) : null);
    this.stage.canvas.dataset.cursor = this.holdingSpace ? "grab" : ((at && this.tool.cursor?.(at)) ?? "crosshair");
  }

  #onScreen({ clientX, clientY }) {
    const { left, top } = this.stage.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #locate(event) {
    const { px } = this.stage;
    return {
      point: this.stage.toSlide([this.#onScreen(event)])[0],
      px,
      reach: px * (REACH_PX[event.pointerType] ?? REACH_PX.mouse),
      shift: event.shiftKey || event.ctrlKey || event.metaKey,
      alt: event.altKey,
    };
  }
}
