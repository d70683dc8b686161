/** A slice of marks, held as runs of equal bytes: about a fiftieth of its size. */

export class Runs {
  /** @param {ArrayLike<number>} ends The offset after each run. @param {ArrayLike<number>} marks Each run's byte. */
  constructor(ends, marks) {
    this.ends = Uint32Array.from(ends);
    this.marks = Uint8Array.from(marks);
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
    return new Runs(ends, marks);
  }

  /** @param {(mark: number, start: number, end: number) => void} visit */
  forEach(visit) {
    this.ends.forEach((end, run) => visit(this.marks[run], run > 0 ? this.ends[run - 1] : 0, end));
  }

  toVoxels() {
    const voxels = new Uint8Array(this.ends[this.ends.length - 1]);
    this.forEach((mark, start, end) => mark && voxels.fill(mark, start, end));
    return voxels;
  }

  /** Read a row or a column. @param {Uint8Array} line Is filled. @param {number} first @param {number} stride */
  read(line, first, stride) {
    const { ends, marks } = this;
    for (let at = 0, run = 0; at < line.length; at++) {
      while (ends[run] <= first + at * stride) run++;
      line[at] = marks[run];
    }
  }
}
