/** Mouse, pen and touch in the panes. */

import { toast } from "../lib/actions.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./pane.js").Pane} Pane */
/** @typedef {{move(event: PointerEvent): void, up?(event: PointerEvent): void, cancel?(): void}} Drag */

const [LEFT_BUTTON, MIDDLE_BUTTON, RIGHT_BUTTON, PEN_ERASER] = [0, 1, 2, 5];
const ZOOM_PER_PIXEL = 1.006;
// A wheel's notch is one slice, whatever its size; a touchpad's small steps add up to this.
const PIXELS_PER_SLICE = 40;

/** @param {Viewer} viewer */
export function listenToPointers(viewer) {
  for (const pane of viewer.panes) new PaneInput(viewer, pane).listen();
}

/** Whether the active tool may act in this pane now; says why not. @param {Viewer} viewer @param {Pane} pane */
export function toolMayAct(viewer, pane) {
  const { tool } = viewer;
  if (tool?.edits && !viewer.mayEdit([viewer.pen])) return false;
  if (tool?.acquiredOnly && pane.plane.axis !== 0) {
    toast(`${tool.label} works in the ${viewer.panes[0].plane.name.toLowerCase()} view.`);
    return false;
  }
  if (tool?.edits && !viewer.settings.masksShown) viewer.set({ masksShown: true });
  return true;
}

class PaneInput {
  /** @type {(Drag & {pointer: number, type: string}) | null} */
  drag = null;
  /** Where each finger is. @type {Map<number, number[]>} */
  fingers = new Map();
  wheeled = 0;

  /** @param {Viewer} viewer @param {Pane} pane */
  constructor(viewer, pane) {
    this.viewer = viewer;
    this.pane = pane;
  }

  listen() {
    const { element } = this.pane;
    element.addEventListener("pointerdown", (event) => this.down(event));
    element.addEventListener("pointermove", (event) => this.move(event));
    element.addEventListener("pointerup", (event) => this.release(event, "up"));
    element.addEventListener("pointercancel", (event) => this.release(event, "cancel"));
    element.addEventListener("pointerleave", () => this.viewer.emit("pointer", null));
    element.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    element.addEventListener("focus", () => this.activate());
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("dblclick", () => {
      this.viewer.tool?.finish?.();
      if (!this.viewer.tool?.edits) this.viewer.commands.get("maximise")?.run();
    });
  }

  activate() {
    if (this.viewer.activePane === this.pane || this.viewer.edit) return;
    this.viewer.activePane = this.pane;
    this.viewer.emit("pane");
  }

  /** @param {MouseEvent} event */
  position({ clientX, clientY }) {
    const { left, top } = this.pane.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /** @param {PointerEvent} event @returns {import("./types.js").At} */
  at(event) {
    const alt = event.altKey || event.button === PEN_ERASER;
    return { point: this.pane.pointAt(this.position(event)), pane: this.pane, alt, shift: event.shiftKey };
  }

  /** @param {PointerEvent} event */
  down(event) {
    if (/** @type {Element} */ (event.target).closest("button")) return;
    const touching = event.pointerType === "touch";
    if (touching && this.drag?.type === "touch") return this.addFinger(event);
    // A pen takes over from the palm that landed before it; nothing else interrupts a drag.
    if (event.pointerType === "pen" && this.drag?.type === "touch") this.cancel();
    if (this.drag || this.viewer.edit) return;
    this.activate();
    if (event.button === MIDDLE_BUTTON) event.preventDefault();
    const drag = this.dragFor(event);
    if (!drag) return;
    if (touching) this.fingers.set(event.pointerId, this.position(event));
    this.drag = { ...drag, pointer: event.pointerId, type: event.pointerType };
    this.pane.element.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event @returns {Drag | null} */
  dragFor(event) {
    const { pane, viewer } = this;
    const start = this.position(event);
    if (event.button === MIDDLE_BUTTON) return this.following(start, (moved) => pane.panBy(moved));
    if (event.button === RIGHT_BUTTON)
      return this.following(start, ([, down]) => pane.zoomBy(ZOOM_PER_PIXEL ** -down, start));
    const { tool } = viewer;
    if (!tool || ![LEFT_BUTTON, PEN_ERASER].includes(event.button) || !toolMayAct(viewer, pane)) return null;
    tool.down?.(this.at(event));
    return {
      move: (moved) => {
        // The browser merges fast movements into one event a frame; the stroke follows each of them.
        const steps = tool.edits ? (moved.getCoalescedEvents?.() ?? []) : [];
        for (const step of steps.length > 0 ? steps : [moved]) tool.move?.(this.at(step));
      },
      up: (released) => tool.up?.(this.at(released)),
      cancel: () => tool.cancel?.(),
    };
  }

  /** @param {number[]} start @param {(moved: number[]) => void} follow @returns {Drag} */
  following(start, follow) {
    let last = start;
    return {
      move: (event) => {
        const now = this.position(event);
        follow([now[0] - last[0], now[1] - last[1]]);
        last = now;
      },
    };
  }

  /** A second finger drops the first one's stroke, and the two pan and zoom. @param {PointerEvent} event */
  addFinger(event) {
    if (!this.drag || this.fingers.size > 1) return;
    this.drag.cancel?.();
    this.drag = { move: () => {}, pointer: this.drag.pointer, type: "touch" };
    this.fingers.set(event.pointerId, this.position(event));
  }

  /** @param {PointerEvent} event */
  moveFinger(event) {
    const grip = () => {
      const [a, b = a] = this.fingers.values();
      return { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], spread: Math.hypot(a[0] - b[0], a[1] - b[1]) };
    };
    const before = grip();
    this.fingers.set(event.pointerId, this.position(event));
    const { middle, spread } = grip();
    if (before.spread === 0) return;
    this.pane.panBy([middle[0] - before.middle[0], middle[1] - before.middle[1]]);
    this.pane.zoomBy(spread / before.spread, middle);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const at = this.at(event);
    if (this.fingers.has(event.pointerId)) this.moveFinger(event);
    if (this.drag?.pointer === event.pointerId) this.drag.move(event);
    if (!this.drag) {
      this.activate();
      if (event.shiftKey) this.viewer.moveTo(at.point);
      this.viewer.tool?.hover?.(at);
    }
    this.viewer.emit("pointer", at);
  }

  /** @param {PointerEvent} event @param {"up" | "cancel"} how */
  release(event, how) {
    const { drag } = this;
    this.fingers.delete(event.pointerId);
    if (drag?.pointer !== event.pointerId) return;
    if (how === "cancel") return this.cancel();
    this.drag = null;
    this.fingers.clear();
    drag.up?.(event);
  }

  cancel() {
    this.drag?.cancel?.();
    this.drag = null;
    this.fingers.clear();
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    event.preventDefault();
    if (this.drag) return;
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * PIXELS_PER_SLICE;
    if (event.ctrlKey) return this.pane.zoomBy(ZOOM_PER_PIXEL ** (-pixels / 3), this.position(event));
    this.wheeled += pixels;
    if (Math.abs(this.wheeled) < PIXELS_PER_SLICE) return;
    this.viewer.goTo(this.pane.index + Math.sign(this.wheeled), this.pane);
    this.wheeled = 0;
  }
}
