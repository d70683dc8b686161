/** A slice of marks, held as runs of equal bytes: about a fiftieth of its size. */

export class Runs {
  /** @param {Uint32Array} ends The offset after each run. @param {Uint8Array} marks Each run's byte. */
  constructor(ends, marks) {
    this.ends = ends;
    this.marks = marks;
  }

  /** @param {number} size */
  static blank(size) {
    return new Runs(Uint32Array.of(size), Uint8Array.of(0));
  }

  /** @param {Uint8Array} voxels */
  static of(voxels) {
    const bytes = new DataView(voxels.buffer, voxels.byteOffset, voxels.length);
    const [ends, marks] = /** @type {number[][]} */ ([[], []]);
    for (let at = 0, length = voxels.length; at < length;) {
      const mark = voxels[at];
      const four = Math.imul(mark, 0x01010101);
      // Most runs are long, and are passed eight voxels at a time.
      while (at + 8 <= length && bytes.getInt32(at) === four && bytes.getInt32(at + 4) === four) at += 8;
      while (at < length && voxels[at] === mark) at++;
      ends.push(at);
      marks.push(mark);
    }
    return new Runs(Uint32Array.from(ends), Uint8Array.from(marks));
  }

  /** The number of voxels that hold each byte. */
  histogram() {
    const { ends, marks } = this;
    const voxels = new Uint32Array(256);
    for (let run = 0, start = 0; run < ends.length; start = ends[run++]) voxels[marks[run]] += ends[run] - start;
    return voxels;
  }

  toVoxels() {
    const { ends, marks } = this;
    const voxels = new Uint8Array(ends[ends.length - 1]);
    for (let run = 0, start = 0; run < ends.length; start = ends[run++]) {
      if (marks[run]) voxels.fill(marks[run], start, ends[run]);
    }
    return voxels;
  }

  /**
   * Write what cut `index` shows of this slice: all of it, a row, a column or nothing.
   * @param {Uint8Array} picture @param {import("./plane.js").Plane} plane @param {number} index @param {number} slice
   */
  readInto(picture, plane, index, slice) {
    if (plane.axis === 0) return void (slice === index && picture.set(this.toVoxels()));
    const { ends, marks } = this;
    const { width } = plane;
    const { first, stride } = plane.lineOf(index);
    for (let at = 0, run = 0; at < width; at++) {
      while (ends[run] <= first + at * stride) run++;
      picture[slice * width + at] = marks[run];
    }
  }
}
