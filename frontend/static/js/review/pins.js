/** Comments pinned to places in the scan. */

import { attempt, onSubmit } from "../lib/actions.js";
import { el, fill } from "../lib/dom.js";

/** @typedef {{id: number, author: string, text: string, point: [number, number, number], resolved: boolean, mine: boolean}} Comment */

const PIN_ICON = "M12 21s-7-6.5-7-11.5a7 7 0 0 1 14 0C19 14.5 12 21 12 21zM12 7.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4z";
const PIN_OFFSET_PX = 22;

export class Pins {
  /** @param {import("../viewer/viewer.js").Viewer} viewer @param {() => Promise<void>} refresh */
  constructor(viewer, refresh) {
    this.viewer = viewer;
    this.refresh = refresh;
    /** @type {Comment[]} */
    this.comments = [];
    /** Those that the server does not have yet. @type {Comment[]} */
    this.unsent = [];
    this.visited = -1;
    this.element = el("section");
    this.mayWrite = viewer.reading.mine || viewer.isReviewer;
    viewer.addOverlay((context, pane) => this.draw(context, pane));
    viewer.addCommand({ id: "next-comment", label: "Next comment", key: ".", group: "Review", run: () => this.step(1) });
    viewer.addCommand({ id: "previous-comment", label: "Previous comment", key: ",", group: "Review", run: () => this.step(-1) });
    if (this.mayWrite) {
      const hint = "Click where the comment belongs.";
      viewer.addTool({ id: "comment", label: "Pin a comment", key: "k", icon: PIN_ICON, hint, up: (at) => this.compose(at.point) });
    }
  }

  get url() {
    return `/api/readings/${this.viewer.reading.id}/comments/`;
  }

  /** @param {Comment[]} stored */
  show(stored) {
    const comments = (this.comments = [...stored.filter(({ id }) => id), ...this.unsent]);
    const open = comments.filter((comment) => !comment.resolved);
    this.viewer.markStrip("pins", new Map(open.map((comment) => [comment.point[0], 1])));
    const hint = this.mayWrite && el("p", { className: "muted" }, "Press ", el("kbd", {}, "K"), " and click to pin a comment.");
    fill(this.element, ...comments.map((comment, index) => this.line(comment, index)), hint);
    this.viewer.redraw();
  }

  /** @param {Comment} comment @param {number} index */
  line(comment, index) {
    const url = `${this.url}${comment.id}/`;
    const done = el("input", { type: "checkbox", checked: comment.resolved, disabled: !this.mayWrite || !comment.id, title: "Dealt with" });
    done.ariaLabel = `Comment ${index + 1} is dealt with`;
    done.onchange = () => {
      comment.resolved = done.checked;
      this.send({ method: "PUT", url, body: { resolved: done.checked }, what: "The tick on a comment" });
    };
    const origin = el("span", { className: "muted" }, `\n${comment.author}, slice ${comment.point[0] + 1}`);
    const remark = el("button", { className: "quiet remark", onclick: () => this.visit(index) }, `${index + 1}. ${comment.text}`, origin);
    const remove = el("button", { className: "quiet", ariaLabel: `Delete comment ${index + 1}` }, "×");
    remove.onclick = () => {
      this.show(this.comments.filter((each) => each !== comment));
      this.send({ method: "DELETE", url, what: "Deleting a comment" });
    };
    return el("div", { className: "pin" }, done, remark, comment.mine && comment.id > 0 && remove);
  }

  /** It is kept until the server has it. @param {import("../viewer/core/outbox.js").Write} write @param {Comment} [unsent] */
  send(write, unsent) {
    const answered = () => {
      this.unsent = this.unsent.filter((each) => each !== unsent);
      return this.refresh();
    };
    attempt(() => this.viewer.write(write).finally(answered));
  }

  /** @param {number} index */
  visit(index) {
    this.visited = index;
    this.viewer.jumpTo(this.comments[index].point);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const count = this.comments.length;
    if (count) this.visit((Math.max(this.visited, direction > 0 ? -1 : 0) + direction + count) % count);
  }

  /** @param {Comment["point"]} at */
  compose(at) {
    const point = this.viewer.geometry.voxelAt(at);
    const cancel = el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    const form = el(
      "form",
      { className: "stack" },
      el("label", { className: "field" }, `Comment on slice ${point[0] + 1}`, el("input", { name: "text", required: true, maxLength: 2000, autocomplete: "off" })),
      el("p", { className: "row" }, el("button", { className: "primary" }, "Pin comment"), cancel),
    );
    const dialog = el("dialog", { ariaLabel: "Pin a comment", onclose: () => dialog.remove() }, form);
    onSubmit(form, async ({ text }) => {
      const comment = { id: 0, author: "Not sent yet", text, point, resolved: false, mine: true };
      dialog.close();
      this.unsent.push(comment);
      this.show(this.comments);
      this.send({ method: "POST", url: this.url, body: { text, point }, what: `The comment “${text}”` }, comment);
    });
    document.body.append(dialog);
    dialog.showModal();
  }

  /**
   * The number sits on a stalk, so that it does not hide what it points at.
   * @param {CanvasRenderingContext2D} context
   * @param {import("../viewer/pane.js").Pane} pane
   */
  draw(context, pane) {
    Object.assign(context, { font: "600 12px system-ui", textAlign: "center", textBaseline: "middle", lineWidth: 1.5 });
    this.comments.forEach((comment, index) => {
      if (!pane.shows(comment.point)) return;
      const [x, y] = pane.toScreen(comment.point);
      const [headX, headY] = [x + PIN_OFFSET_PX, y - PIN_OFFSET_PX];
      context.strokeStyle = context.fillStyle = comment.resolved ? "#95a1b0" : "#ffd24a";
      context.stroke(new Path2D(`M${x} ${y}L${headX} ${headY}`));
      context.beginPath();
      context.arc(headX, headY, 10, 0, 2 * Math.PI);
      context.fill();
      context.fillStyle = "#000";
      context.fillText(String(index + 1), headX, headY + 1);
    });
  }
}
