/** Drawing a learned network, and its BIC by iteration. */

import { Plot } from "../charts/plot.js";
import { polyline } from "../charts/shapes.js";
import { svg } from "../lib/svg.js";

/** @typedef {{name: string, parent: string | null, title: string | null, observed: boolean}} TreeNode */
/** @typedef {{iteration: number, rows: number, start: number, learned: number, changes: number}} Bic */

const [WIDTH, LINE, CONCEPT_X, CONCEPT_WIDTH, SVM_X] = [400, 27, 200, 132, 356];

/**
 * Hidden nodes on the left, a line for each concept, and its SVM on the right.
 * @param {TreeNode[]} nodes The root first.
 */
export function networkPicture(nodes) {
  /** @param {TreeNode} node */
  const childrenOf = (node) => nodes.filter(({ parent }) => parent === node.name);
  /** @type {(node: TreeNode) => number} */
  const levels = (node) => Math.max(0, ...childrenOf(node).map((child) => 1 + levels(child)));
  const step = (CONCEPT_X - 14) / levels(nodes[0]);
  const [edges, shapes] = [svg("g"), svg("g")];
  let lines = 0;

  /** @param {TreeNode} node @param {number} depth @returns {number[]} Where edges meet it. */
  function place(node, depth) {
    if (node.title !== null) {
      const y = LINE * (lines++ + 0.5);
      shapes.append(svg("rect", { x: CONCEPT_X, y: y - 11, width: CONCEPT_WIDTH, height: 22, rx: 5 }), svg("text", { x: CONCEPT_X + 8, y: y + 4 }, node.title));
      if (node.observed) {
        edges.append(svg("path", { d: `M${CONCEPT_X + CONCEPT_WIDTH},${y}H${SVM_X}` }));
        shapes.append(svg("rect", { class: "svm", x: SVM_X, y: y - 9, width: 42, height: 18, rx: 9 }), svg("text", { class: "svm", x: SVM_X + 21, y: y + 4 }, "SVM"));
      }
      return [CONCEPT_X, y];
    }
    const ends = childrenOf(node).map((child) => place(child, depth + 1));
    const [x, y] = [14 + depth * step, (ends[0][1] + ends[ends.length - 1][1]) / 2];
    edges.append(...ends.map(([endX, endY]) => svg("path", { d: `M${x},${y}C${x + step / 2},${y} ${x + step / 2},${endY} ${x + step},${endY}H${endX}` })));
    shapes.append(svg("circle", { cx: x, cy: y, r: 8 }, svg("title", {}, `Hidden node: ${node.name}`)));
    return [x, y];
  }

  place(nodes[0], 0);
  const described = nodes.filter(({ parent }) => parent).map(({ name, title, parent }) => `${title ?? name} under ${parent}`);
  return svg("svg", { class: "network", viewBox: `0 0 ${WIDTH} ${lines * LINE}`, role: "img", "aria-label": described.join("; ") }, edges, shapes);
}

/**
 * BIC grows in size with the rows, so it is shown for each row.
 * @param {HTMLElement} container @param {Bic[]} bics
 */
export function drawBics(container, bics) {
  const [starts, learned] = /** @type {const} */ (["start", "learned"]).map((key) => bics.map((bic) => [bic.iteration, bic[key] / bic.rows]));
  const values = [...starts, ...learned].map(([, value]) => value);
  const step = Math.ceil((Math.max(...values) - Math.min(...values)) / 0.3 + 0.01) / 10;
  const from = step * Math.floor(Math.min(...values) / step);
  const ticks = [0, 1, 2, 3, 4].map((position) => ({ at: from + position * step, text: (from + position * step).toFixed(1) }));
  const [first, last] = [bics[0].iteration, bics[bics.length - 1].iteration];
  const labelled = bics.filter((_, index) => index % Math.ceil(bics.length / 10) === 0).map(({ iteration }) => ({ at: iteration, text: String(iteration) }));
  const plot = new Plot(container, { title: "Iteration", from: first - 0.5, to: last + 0.5, ticks: labelled }, { title: "BIC for each row", from, to: from + 4 * step, ticks });
  /** @param {number[][]} points @param {string} className @param {"start" | "learned"} key */
  const dots = (points, className, key) =>
    plot.pixels(points).map(([cx, cy], index) => {
      const title = svg("title", {}, `BIC ${bics[index][key].toFixed(0)} on ${bics[index].rows} rows`);
      return svg("g", { class: className }, svg("circle", { class: "dot", cx, cy, r: 4 }, title));
    });
  plot.element.append(polyline(plot.pixels(learned), "line"), ...dots(starts, "hollow", "start"), ...dots(learned, "", "learned"));
}
