/** Active time, as spans. All times are in milliseconds since the epoch. */

export const IDLE_AFTER_MS = 60_000;
const LONGEST_SPAN_MS = 600_000;

/** @typedef {{strokes?: number, clicks?: number, contour_mm?: number}} Effort */
/** @typedef {{start: number, end: number} & Required<Effort>} Span */

export class WorkClock {
  /** The span that is growing; null while the clock stands still. @type {Span | null} */
  span = null;
  totalMs = 0;
  #lastInput = 0;

  /** @param {(span: Span) => void} report Called whenever a span has grown. */
  constructor(report) {
    this.report = report;
  }

  /** @param {number} now */
  input(now) {
    // A timer cannot fire while the computer sleeps, so the break is noticed here.
    if (now > this.#lastInput + IDLE_AFTER_MS) this.tick(now);
    this.span ??= spanFrom(now);
    this.#lastInput = now;
  }

  /** @param {number} now */
  tick(now) {
    const { span } = this;
    if (!span) return;
    const end = Math.max(span.end, Math.min(now, this.#lastInput + IDLE_AFTER_MS));
    this.totalMs += end - span.end;
    span.end = end;
    this.report(span);
    if (end !== now) this.span = null;
    else if (end - span.start >= LONGEST_SPAN_MS) this.span = spanFrom(end);
  }

  /** @param {number} now */
  stop(now) {
    this.tick(now);
    this.span = null;
  }

  /** @param {Effort} effort @param {number} now */
  count({ strokes = 0, clicks = 0, contour_mm = 0 }, now) {
    this.input(now);
    const span = /** @type {Span} */ (this.span);
    span.strokes += strokes;
    span.clicks += clicks;
    span.contour_mm += contour_mm;
  }
}

/** @param {number} start @returns {Span} */
function spanFrom(start) {
  return { start, end: start, strokes: 0, clicks: 0, contour_mm: 0 };
}
