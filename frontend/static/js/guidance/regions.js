/** Stepping through the regions that the engine chose: those of this scan, or those of the project's queue. */

import { attempt, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill } from "../lib/dom.js";
import { counted } from "../lib/wording.js";
import { CONFIRMED } from "../viewer/core/marks.js";
import { frameBox } from "../viewer/overlays.js";
import { keyButton } from "../viewer/ui/buttons.js";
import { activeAmong, getForEach } from "./layers.js";
import { similarCards } from "./similar.js";
import { kindOf, percent, regionAddress, whyChosen } from "./wording.js";

/** @typedef {import("./wording.js").Region} Region */
/** @typedef {import("../viewer/viewer.js").Viewer} Viewer */

/** @param {Region} region */
const boxOf = ({ box: [top, left, bottom, right] }) => ({ top, left, bottom, right });

/** @param {string} name @param {string} meaning @param {string} value */
function figure(name, meaning, value) {
  return [el("dt", { title: meaning }, name), el("dd", {}, value)];
}

/** @param {Region} region */
function figures({ wrong, calibrated, certainty, local_consistency: consistency }) {
  return el(
    "dl",
    {},
    ...(calibrated ? figure("Needs correction", "The probability for the worst part of the square", percent(wrong)) : []),
    ...figure("Certainty", "The model's mean probability for its own answer", certainty.toFixed(2)),
    ...figure("Local consistency", "The mean probability of the doubtful pixels that are proposed", consistency?.toFixed(2) ?? "none proposed"),
  );
}

export class Regions {
  /** Null if the scan has none yet. Each layer's come worst first. @param {Viewer} viewer @param {string[]} layers */
  static async load(viewer, layers) {
    const found = (await getForEach(`/api/readings/${viewer.reading.id}/regions/`, layers)).filter(({ regions }) => regions.length);
    const rankings = new Set(found.map(({ ranking }) => ranking));
    return found.length ? new Regions(viewer, found.flatMap(({ regions }) => regions), [...rankings].join("\n")) : null;
  }

  /** @param {Viewer} viewer @param {Region[]} regions @param {string} ranking */
  constructor(viewer, regions, ranking) {
    this.viewer = viewer;
    this.layers = [...new Set(regions.map(({ layer }) => layer))];
    this.regions = regions;
    /** @type {Region | null} */
    this.current = null;
    this.moving = false;
    const asked = new URLSearchParams(location.search).get("region");
    this.inQueue = asked !== null;
    this.about = el("div", { id: "region", className: "guidance", role: "status" }, el("p", { className: "muted", title: ranking }, `The engine has marked ${counted(regions.length, "region")} in this scan.`));
    this.similar = el("div", { id: "similar-regions", className: "guidance" });
    this.confirmButton = this.button("confirm-region", "Confirm region", "Shift+N", "⇧N", () => this.confirm());
    this.confirmButton.hidden = true;
    this.confirmButton.classList.add("primary");
    const next = this.button("next-region", this.inQueue ? "Skip region" : "Next region", "n", "N", () => this.next());
    this.controls = el("div", { className: "guidance" }, this.confirmButton, next);
    this.body = viewer.addPanel({ id: "regions", title: this.inQueue ? "Region queue" : "Regions", open: this.inQueue });
    this.body.append(this.about, this.controls, this.similar);
    viewer.addOverlay((context, pane) => this.draw(context, pane));
    if (!this.inQueue) return;
    byId("panels").prepend(byId("regions"));
    const region = regions.find(({ id }) => String(id) === asked);
    if (region) this.show(region);
    else fill(this.about, el("p", {}, "The queue has been renewed since this region was chosen. Skip to go on."));
  }

  /** @param {string} id @param {string} label @param {string} key @param {string} shownKey @param {() => Promise<void>} action */
  button(id, label, key, shownKey, action) {
    // A key pressed twice while the server answers must not pass over a region unseen.
    const run = async () => {
      if (this.moving) return;
      this.moving = true;
      await attempt(action);
      this.moving = false;
    };
    this.viewer.addCommand({ id, label, key, group: "Regions", run });
    return keyButton(id, label, shownKey);
  }

  /** @param {Region} region */
  isConfirmed({ layer, slice, box: [top, left, bottom, right] }) {
    const [marks, width] = [this.viewer.marks.slice(layer, slice), this.viewer.scan.shape[2]];
    for (let row = top; row < bottom; row++) {
      if (marks.subarray(row * width + left, row * width + right).some((mark) => mark < CONFIRMED)) return false;
    }
    return true;
  }

  /** @param {Region} region */
  show(region) {
    const [top, left, bottom, right] = region.box;
    this.current = region;
    const layer = this.viewer.layers.find(({ name }) => name === region.layer);
    if (layer && this.viewer.pen.layer !== layer.name) this.viewer.choose(layer.name, layer.labels[0].value);
    this.viewer.jumpTo([region.slice, (top + bottom) >> 1, (left + right) >> 1], { rows: bottom - top, columns: right - left });
    const place = this.inQueue ? `no. ${(region.position ?? 0) + 1}` : `${this.regions.indexOf(region) + 1} of ${this.regions.length}`;
    const heading = el("p", { className: "row spread" }, el("strong", {}, kindOf(region)), el("span", { className: "muted" }, place));
    fill(this.about, heading, el("p", {}, whyChosen(region), " Correct ", el("strong", {}, region.layer), " in the square, then confirm."), figures(region));
    fill(this.similar);
    this.confirmButton.hidden = false;
    byId("regions", HTMLDetailsElement).open = true;
    byId("regions").scrollIntoView({ block: "nearest" });
    attempt(async () => {
      const found = await api("GET", `/api/readings/${this.viewer.reading.id}/regions/${region.id}/similar/`);
      if (this.current === region) fill(this.similar, ...similarCards(found));
    });
  }

  async confirm() {
    if (!this.current || !this.viewer.mayEdit()) return;
    if (this.viewer.confirmBox(this.current.layer, this.current.slice, boxOf(this.current))) return this.next();
    this.show(this.current);
    toast("The whole square must be on screen with its masks showing. Look at it, then confirm again.", "warning");
  }

  async next() {
    if (this.inQueue) return this.nextInQueue();
    const active = activeAmong(this.viewer, this.layers);
    const from = this.current?.layer === active ? this.regions.indexOf(this.current) + 1 : this.regions.findIndex(({ layer }) => layer === active);
    const region = [...this.regions.slice(from), ...this.regions.slice(0, from)].find((each) => !this.isConfirmed(each));
    if (region) return this.show(region);
    this.current = null;
    this.confirmButton.hidden = true;
    fill(this.about, el("p", {}, "Every region of this scan is confirmed."));
    fill(this.similar);
    this.viewer.redraw();
  }

  async nextInQueue() {
    await this.viewer.saved();
    const project = `/projects/${this.viewer.scan.project.id}/regions/`;
    const { region } = await api("POST", `/api${project}next/`, { after: this.current?.id ?? null });
    if (region?.scan === this.viewer.scan.id) {
      history.replaceState(null, "", regionAddress(region));
      return this.show(region);
    }
    location.assign(region ? regionAddress(region) : project);
    await new Promise(() => {}); // Keys stay off until the page has gone.
  }

  /** @param {CanvasRenderingContext2D} context @param {import("../viewer/pane.js").Pane} pane */
  draw(context, pane) {
    if (!this.current || pane.plane.axis !== 0 || pane.index !== this.current.slice) return;
    frameBox(context, pane, boxOf(this.current));
  }
}
