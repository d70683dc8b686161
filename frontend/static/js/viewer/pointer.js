/** Mouse, trackpad, pen and touch in the panes. */

import { toast } from "../lib/actions.js";
import { clamp } from "./core/geometry.js";
import { rejectPalms } from "./palms.js";

/** @typedef {import("./viewer.js").Viewer} Viewer */
/** @typedef {import("./pane.js").Pane} Pane */
/** @typedef {{move(event: PointerEvent): void, up?(event: PointerEvent): void, cancel?(): void}} Drag */

const [LEFT_BUTTON, MIDDLE_BUTTON, RIGHT_BUTTON, PEN_ERASER] = [0, 1, 2, 5];
const ZOOM_PER_PIXEL = 1.006;
// A wheel's notch is one slice, whatever its size; a touchpad's small steps add up to this.
const PIXELS_PER_SLICE = 40;
// A trackpad's pinch comes as Ctrl+wheel, in hundredths of the zoom's logarithm. A wheel's notch counts as this many.
const MOST_PINCH = 22;
// A swipe's wheel events follow each other more closely than this.
const SWIPE_PAUSE_MS = 200;

/** @param {Viewer} viewer */
export function listenToPointers(viewer) {
  const inputs = viewer.panes.map((pane) => new PaneInput(viewer, pane));
  for (const input of inputs) input.listen();
  rejectPalms(() => inputs.forEach((input) => input.dropFingers()));
}

/** Whether the active tool may act in this pane now; says why not. @param {Viewer} viewer @param {Pane} pane */
export function toolMayAct(viewer, pane) {
  const { tool } = viewer;
  if (tool?.edits && !viewer.mayEdit([viewer.pen])) return false;
  if (tool?.acquiredOnly && pane.plane.axis !== 0) {
    toast(`${tool.label} works in the ${viewer.panes[0].plane.name.toLowerCase()} view.`);
    return false;
  }
  if (tool?.edits && pane.plane.axis === 0 && !pane.sequence.voxels.has(pane.index)) {
    toast("This slice is still loading.");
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
  /** The wheel's or the trackpad's latest movement. */
  swipe = { at: -Infinity, pans: false, pixels: 0 };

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
    element.addEventListener("dblclick", ({ ctrlKey, metaKey }) => {
      if (ctrlKey || metaKey) return;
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
    if (event.pointerType === "touch" && !this.addFinger(event)) return;
    if (this.drag || this.viewer.edit) return;
    this.activate();
    if (this.pane.sequence !== this.viewer.sequence) this.viewer.open(this.pane.sequence);
    if (event.button === MIDDLE_BUTTON) event.preventDefault();
    const drag = this.dragFor(event);
    if (!drag) return;
    this.drag = { ...drag, pointer: event.pointerId, type: event.pointerType };
    this.pane.element.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event @returns {Drag | null} */
  dragFor(event) {
    const { pane, viewer } = this;
    const start = this.position(event);
    // On a Mac, Ctrl turns the left button into the right one.
    if (event.button === MIDDLE_BUTTON || event.ctrlKey || event.metaKey)
      return this.following(start, (moved) => pane.panBy(moved));
    if (event.button === RIGHT_BUTTON)
      return this.following(start, ([, down]) => pane.zoomBy(ZOOM_PER_PIXEL ** -down, start));
    const { tool } = viewer;
    if (tool?.edits && event.pointerType === "touch" && !viewer.settings.fingerDraws) return this.idleFinger(start);
    if (!tool || ![LEFT_BUTTON, PEN_ERASER].includes(event.button) || !toolMayAct(viewer, pane)) return null;
    tool.down?.(this.at(event));
    return {
      move: (moved) => {
        // The browser merges fast movements into one event a frame; the stroke follows each of them.
        const steps = tool.edits ? (moved.getCoalescedEvents?.() ?? []) : [];
        for (const step of steps.length > 0 ? steps : [moved]) tool.move?.(this.at(step));
      },
      up: (released) => tool.up?.(this.at(released)),
      cancel: () => (tool.interrupt ?? tool.cancel)?.(),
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

  /** A finger that may not draw does nothing, and says so if it tried. @param {number[]} start @returns {Drag} */
  idleFinger([x, y]) {
    return {
      move: () => {},
      up: (event) => {
        const [right, down] = this.position(event);
        if (Math.hypot(right - x, down - y) > 20) toast("To draw with a finger, turn that on under Display.");
      },
    };
  }

  /**
   * Returns whether it is the only one. A second finger drops what the first began, and the two pan and zoom.
   * @param {PointerEvent} event
   */
  addFinger(event) {
    if (this.drag?.type === "touch") this.cancel();
    if (!this.drag) this.fingers.set(event.pointerId, this.position(event));
    return this.fingers.size === 1;
  }

  dropFingers() {
    if (this.drag?.type === "touch") this.cancel();
    this.fingers.clear();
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
    if (this.fingers.size !== 2 || before.spread === 0) return;
    this.pane.panBy([middle[0] - before.middle[0], middle[1] - before.middle[1]]);
    this.pane.zoomBy(spread / before.spread, middle);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const at = this.at(event);
    if (this.fingers.has(event.pointerId)) this.moveFinger(event);
    if (this.drag?.pointer === event.pointerId) this.drag.move(event);
    else if (event.pointerType === "touch") return;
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
    drag.up?.(event);
  }

  cancel() {
    this.drag?.cancel?.();
    this.drag = null;
  }

  /** In a zoomed view, a swipe that starts sideways pans in any direction. @param {WheelEvent} event */
  wheel(event) {
    event.preventDefault();
    if (this.drag) return;
    const { pane, swipe } = this;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_SLICE;
    const [right, down] = [event.deltaX * unit, event.deltaY * unit];
    if (event.ctrlKey) return pane.zoomBy(Math.exp(-clamp(down, -MOST_PINCH, MOST_PINCH) / 100), this.position(event));
    if (event.timeStamp > swipe.at + SWIPE_PAUSE_MS) swipe.pans = pane.zoom > 1 && Math.abs(right) > Math.abs(down);
    swipe.at = event.timeStamp;
    if (swipe.pans) return pane.panBy([-right, -down]);
    swipe.pixels += down;
    if (Math.abs(swipe.pixels) < PIXELS_PER_SLICE) return;
    this.viewer.goTo(pane.index + Math.sign(swipe.pixels), pane);
    swipe.pixels = 0;
  }
}
