/** Exact Euclidean distances in a picture with oblong voxels (Felzenszwalb and Huttenlocher, 2012). */

/** @typedef {{width: number, height: number, uMm: number, vMm: number}} Picture */

const FAR = 1e12;

/**
 * Millimetres from each voxel to the nearest one at which `region` equals `wanted`; huge if there is none.
 * @param {Uint8Array} region @param {Picture} picture @param {0 | 1} wanted
 */
export function distanceTo(region, { width, height, uMm, vMm }, wanted) {
  const squared = new Float64Array(region.length);
  for (let at = 0; at < region.length; at++) squared[at] = region[at] === wanted ? 0 : FAR;
  const [alongRow, alongColumn] = [lineTransform(width, 1, uMm), lineTransform(height, width, vMm)];
  for (let v = 0; v < height; v++) alongRow(squared, v * width);
  for (let u = 0; u < width; u++) alongColumn(squared, u);
  return squared.map(Math.sqrt);
}

/**
 * Replaces a line of squared distances by the lower envelope of the parabolas that stand on them.
 * @param {number} length @param {number} stride @param {number} stepMm
 * @returns {(squared: Float64Array, first: number) => void}
 */
function lineTransform(length, stride, stepMm) {
  const heights = new Float64Array(length);
  const vertices = new Int32Array(length);
  const starts = new Float64Array(length + 1);
  /** @param {number} a @param {number} b */
  const crossing = (a, b) => ((heights[b] - heights[a]) / stepMm ** 2 + b * b - a * a) / (2 * (b - a));
  return (squared, first) => {
    for (let at = 0; at < length; at++) heights[at] = squared[first + at * stride];
    let last = 0;
    starts[0] = -Infinity;
    for (let at = 1; at < length; at++) {
      while (crossing(vertices[last], at) <= starts[last]) last--;
      starts[last + 1] = crossing(vertices[last], at);
      vertices[++last] = at;
    }
    starts[last + 1] = Infinity;
    for (let at = 0, lowest = 0; at < length; at++) {
      while (starts[lowest + 1] < at) lowest++;
      squared[first + at * stride] = heights[vertices[lowest]] + ((at - vertices[lowest]) * stepMm) ** 2;
    }
  };
}
