/** A set of voxels in 3D, held as runs along the rows, so that work grows with its surface and not with its volume. */

import { LABEL } from "../marks.js";
import { Runs } from "../runs.js";

/** @typedef {(mine: boolean, theirs: boolean) => boolean} Rule */

/** A line is one row of one slice, and is numbered `slice * rows + row`. */
export class Region {
  /**
   * @param {number[]} shape
   * @param {Uint32Array} firsts Where in `edges` each line begins, and where the last one ends.
   * @param {Uint32Array} edges The first and the after-last column of each run. Runs do not touch.
   */
  constructor(shape, firsts, edges) {
    this.shape = shape;
    this.firsts = firsts;
    this.edges = edges;
  }

  get lines() {
    return this.shape[0] * this.shape[1];
  }

  get isEmpty() {
    return this.edges.length === 0;
  }

  /** @param {number} slice */
  hasSlice(slice) {
    return this.firsts[slice * this.shape[1]] < this.firsts[(slice + 1) * this.shape[1]];
  }

  /** @param {(line: number, start: number, end: number, run: number) => void} visit */
  eachRun(visit) {
    const { firsts, edges, lines } = this;
    for (let line = 0; line < lines; line++) {
      for (let at = firsts[line]; at < firsts[line + 1]; at += 2) visit(line, edges[at], edges[at + 1], at >> 1);
    }
  }

  /** The number of the run that holds a voxel, or -1. @param {number[]} voxel */
  runAt([slice, row, column]) {
    const line = slice * this.shape[1] + row;
    for (let at = this.firsts[line]; at < this.firsts[line + 1]; at += 2) {
      if (this.edges[at] <= column && column < this.edges[at + 1]) return at >> 1;
    }
    return -1;
  }

  /** @param {(run: number, line: number) => unknown} wanted */
  runsWhere(wanted) {
    const built = new RegionBuilder(this.shape);
    this.eachRun((line, start, end, run) => wanted(run, line) && built.add(line, start, end));
    return built.finish();
  }

  /** @param {(slice: number, offset: number) => boolean} wanted @param {Pace} [pace] */
  async voxelsWhere(wanted, pace) {
    const { firsts, edges } = this;
    const [slices, rows, columns] = this.shape;
    const built = new RegionBuilder(this.shape);
    for (let slice = 0, line = 0; slice < slices; slice++) {
      for (let row = 0; row < rows; row++, line++) {
        for (let at = firsts[line]; at < firsts[line + 1]; at += 2) {
          for (let column = edges[at]; column < edges[at + 1]; column++) {
            if (wanted(slice, row * columns + column)) built.add(line, column, column + 1);
          }
        }
      }
      await pace?.();
    }
    return built.finish();
  }

  /** @param {Region} other */
  and(other) {
    return this.#combined(other, (mine, theirs) => mine && theirs);
  }

  /** @param {Region} other */
  or(other) {
    return other.isEmpty ? this : this.#combined(other, (mine, theirs) => mine || theirs);
  }

  /** @param {Region} other */
  without(other) {
    return other.isEmpty ? this : this.#combined(other, (mine, theirs) => mine && !theirs);
  }

  /** @param {Region} other @param {Rule} rule */
  #combined(other, rule) {
    const built = new RegionBuilder(this.shape);
    for (let line = 0, { lines } = this; line < lines; line++) {
      const [myLast, theirLast] = [this.firsts[line + 1], other.firsts[line + 1]];
      // An odd place in `edges` is inside a run.
      for (let mine = this.firsts[line], theirs = other.firsts[line], column = 0; mine < myLast || theirs < theirLast; ) {
        const myEdge = mine < myLast ? this.edges[mine] : Infinity;
        const theirEdge = theirs < theirLast ? other.edges[theirs] : Infinity;
        const edge = Math.min(myEdge, theirEdge);
        if (rule((mine & 1) === 1, (theirs & 1) === 1)) built.add(line, column, edge);
        column = edge;
        if (myEdge === edge) mine++;
        if (theirEdge === edge) theirs++;
      }
    }
    return built.finish();
  }

  /** The same voxels with `axis` first, so that a slice is a cut of that plane. @param {number} axis */
  cutAlong(axis) {
    return axis === 0 ? this : (axis === 2 ? this.#rowsForColumns() : this).#slicesForRows();
  }

  /** The inverse of `cutAlong`. @param {number} axis */
  restoredFrom(axis) {
    const swapped = axis === 0 ? this : this.#slicesForRows();
    return axis === 2 ? swapped.#rowsForColumns() : swapped;
  }

  #slicesForRows() {
    const { firsts, edges } = this;
    const [slices, rows, columns] = this.shape;
    const built = new RegionBuilder([rows, slices, columns]);
    for (let row = 0; row < rows; row++) {
      for (let slice = 0, line = row; slice < slices; slice++, line += rows) {
        for (let at = firsts[line]; at < firsts[line + 1]; at += 2) built.add(row * slices + slice, edges[at], edges[at + 1]);
      }
    }
    return built.finish();
  }

  /** A run down a column starts or ends wherever a row differs from the one above. */
  #rowsForColumns() {
    const { firsts, edges } = this;
    const [slices, rows, columns] = this.shape;
    const built = new RegionBuilder([slices, columns, rows]);
    for (let slice = 0; slice < slices; slice++) {
      if (!this.hasSlice(slice)) continue;
      const byColumn = Array.from({ length: columns }, () => /** @type {number[]} */ ([]));
      for (let row = 0, line = slice * rows; row <= rows; row++, line++) {
        const [from, to] = [firsts[row > 0 ? line - 1 : line], firsts[row < rows ? line + 1 : line]];
        if (from === to) continue;
        const both = edges.slice(from, to).sort();
        for (let at = 0; at < both.length; at += 2) {
          for (let column = both[at]; column < both[at + 1]; column++) byColumn[column].push(row);
        }
      }
      byColumn.forEach((changes, column) => {
        for (let at = 0; at < changes.length; at += 2) built.add(slice * columns + column, changes[at], changes[at + 1]);
      });
    }
    return built.finish();
  }

  /** A slice's marks with this region's voxels set to `value`. @param {Runs} runs @param {number} slice @param {number} value */
  paintedOn(runs, slice, value) {
    if (!this.hasSlice(slice)) return runs;
    const { firsts, edges } = this;
    const [, rows, columns] = this.shape;
    const [ends, marks] = /** @type {number[][]} */ ([[], []]);
    let [done, run] = [0, 0];
    /** @param {number} end @param {number} mark */
    const push = (end, mark) => {
      ends.push((done = end));
      marks.push(mark);
    };
    /** @param {number} end */
    const copyUntil = (end) => {
      while (done < end) {
        while (runs.ends[run] <= done) run++;
        push(Math.min(runs.ends[run], end), runs.marks[run]);
      }
    };
    for (let row = 0, line = slice * rows; row < rows; row++, line++) {
      for (let at = firsts[line]; at < firsts[line + 1]; at += 2) {
        copyUntil(row * columns + edges[at]);
        push(row * columns + edges[at + 1], value);
      }
    }
    copyUntil(rows * columns);
    return new Runs(Uint32Array.from(ends), Uint8Array.from(marks));
  }
}

/** Takes runs in the order of their lines and first columns. They may touch or overlap. */
export class RegionBuilder {
  #edges = new Uint32Array(256);
  #length = 0;
  #line = 0;

  /** @param {number[]} shape */
  constructor(shape) {
    this.shape = shape;
    this.firsts = new Uint32Array(shape[0] * shape[1] + 1);
  }

  /** @param {number} line @param {number} start @param {number} end */
  add(line, start, end) {
    if (end <= start) return;
    while (this.#line < line) this.firsts[++this.#line] = this.#length;
    const last = this.#length - 1;
    if (last > this.firsts[line] && start <= this.#edges[last]) {
      this.#edges[last] = Math.max(this.#edges[last], end);
      return;
    }
    if (this.#length === this.#edges.length) {
      const longer = new Uint32Array(2 * this.#length);
      longer.set(this.#edges);
      this.#edges = longer;
    }
    this.#edges[this.#length++] = start;
    this.#edges[this.#length++] = end;
  }

  finish() {
    return new Region(this.shape, this.firsts.fill(this.#length, this.#line + 1), this.#edges.slice(0, this.#length));
  }
}

/** Is awaited between small pieces of long work. It lets the page draw, and throws if the work is no longer wanted. @typedef {() => Promise<void> | void} Pace */

/**
 * The voxels of a layer whose mark is `wanted`.
 * @param {import("../marks.js").Marks} marks @param {string} layer @param {(mark: number) => boolean} wanted
 */
export function regionWhere(marks, layer, wanted) {
  const [, rows, columns] = marks.shape;
  const built = new RegionBuilder(marks.shape);
  marks.states[layer].forEach(({ runs }, slice) => {
    for (let run = 0, start = 0; run < runs.ends.length; start = runs.ends[run++]) {
      if (!wanted(runs.marks[run])) continue;
      for (let row = Math.floor(start / columns), end = runs.ends[run]; row * columns < end; row++) {
        built.add(slice * rows + row, Math.max(start - row * columns, 0), Math.min(end - row * columns, columns));
      }
    }
  });
  return built.finish();
}

/** @param {import("../marks.js").Marks} marks @param {string} layer @param {number} value */
export const regionOfLabel = (marks, layer, value) => regionWhere(marks, layer, (mark) => (mark & LABEL) === value);

/**
 * The cuts of a plane from `first` to `last`, or only their voxels at which a picture is set.
 * @param {import("../plane.js").Plane} plane @param {number[]} range @param {Uint8Array} [picture]
 */
export function prism({ geometry: { shape }, axis, width, height }, [first, last], picture) {
  /** The runs of each row of the picture. */
  const edges = Array.from({ length: height }, (_, v) => {
    if (!picture) return [0, width];
    const changes = [];
    for (let u = 0; u <= width; u++) if ((u < width ? picture[v * width + u] : 0) !== changes.length % 2) changes.push(u);
    return changes;
  });
  const built = new RegionBuilder(shape);
  for (let slice = 0, line = 0; slice < shape[0]; slice++) {
    for (let row = 0; row < shape[1]; row++, line++) {
      if (axis === 2) {
        if (!picture || picture[slice * width + row]) built.add(line, first, last + 1);
        continue;
      }
      const [cut, changes] = axis === 0 ? [slice, edges[row]] : [row, edges[slice]];
      if (first <= cut && cut <= last) for (let at = 0; at < changes.length; at += 2) built.add(line, changes[at], changes[at + 1]);
    }
  }
  return built.finish();
}
