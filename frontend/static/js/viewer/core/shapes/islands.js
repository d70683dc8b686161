/** The parts of a region that are joined by the faces of their voxels. */

/** @typedef {import("./region.js").Region} Region */

/**
 * Visit each pair of runs that share a column, where the second's line is `away` lines after the first's.
 * @param {Region} region @param {Region} other @param {number} away @param {(run: number, otherRun: number) => void} visit
 * @param {boolean} [withinSlices] Whether the last row of a slice is kept from meeting the next slice's first.
 */
function eachContact(region, other, away, visit, withinSlices = false) {
  const { firsts, edges, lines, shape } = region;
  for (let line = Math.max(-away, 0); line < Math.min(lines, lines - away); line++) {
    if (withinSlices && (line + 1) % shape[1] === 0) continue;
    for (let mine = firsts[line], theirs = other.firsts[line + away]; mine < firsts[line + 1] && theirs < other.firsts[line + away + 1]; ) {
      if (edges[mine] < other.edges[theirs + 1] && other.edges[theirs] < edges[mine + 1]) visit(mine >> 1, theirs >> 1);
      if (edges[mine + 1] < other.edges[theirs + 1]) mine += 2;
      else theirs += 2;
    }
  }
}

export class Islands {
  /** @param {Region} region @param {boolean} [bySlice] Whether nothing joins one slice to the next. */
  constructor(region, bySlice = false) {
    const parents = new Uint32Array(region.edges.length / 2);
    for (let run = 0; run < parents.length; run++) parents[run] = run;
    /** @param {number} run */
    const rootOf = (run) => {
      while (parents[run] !== run) run = parents[run] = parents[parents[run]];
      return run;
    };
    /** @param {number} run @param {number} other */
    const join = (run, other) => {
      const [a, b] = [rootOf(run), rootOf(other)];
      parents[Math.max(a, b)] = Math.min(a, b);
    };
    eachContact(region, region, 1, join, true);
    if (!bySlice) eachContact(region, region, region.shape[1], join);
    this.region = region;
    this.count = 0;
    /** The island of each run, numbered in the order of their first voxels. */
    this.of = new Uint32Array(parents.length);
    for (let run = 0; run < parents.length; run++) this.of[run] = parents[run] === run ? this.count++ : this.of[rootOf(run)];
  }

  /** @param {(island: number) => unknown} wanted */
  where(wanted) {
    return this.region.runsWhere((run) => wanted(this.of[run]));
  }

  /** The one that holds a voxel; empty if none does. @param {number[]} voxel */
  at(voxel) {
    const found = this.of[this.region.runAt(voxel)];
    return this.where((island) => island === found);
  }

  /** @param {(slice: number) => number} sizeOfVoxel */
  sizes(sizeOfVoxel) {
    const [slices, rows] = this.region.shape;
    const bySlice = Array.from({ length: slices }, (_, slice) => sizeOfVoxel(slice));
    const sizes = new Float64Array(this.count);
    this.region.eachRun((line, start, end, run) => (sizes[this.of[run]] += (end - start) * bySlice[Math.floor(line / rows)]));
    return sizes;
  }

  /** 1 for each island that has a voxel with one of `other` so many slices on. @param {Region} other */
  meeting(other, slicesOn = 0) {
    const meets = new Uint8Array(this.count);
    eachContact(this.region, other, slicesOn * other.shape[1], (run) => (meets[this.of[run]] = 1));
    return meets;
  }

  /** 1 for each island that reaches an end of the scan along one of these axes. @param {number[]} axes */
  atBorder(axes) {
    const [slices, rows, columns] = this.region.shape;
    const [endsSlices, endsRows, endsColumns] = [0, 1, 2].map((axis) => axes.includes(axis));
    const reaches = new Uint8Array(this.count);
    this.region.eachRun((line, start, end, run) => {
      if (
        (endsSlices && (line < rows || line >= (slices - 1) * rows)) ||
        (endsRows && (line % rows === 0 || line % rows === rows - 1)) ||
        (endsColumns && (start === 0 || end === columns))
      )
        reaches[this.of[run]] = 1;
    });
    return reaches;
  }
}
