/** The usual CT windows, and the one that suits a project's labels. */

/** @typedef {{width: number, level: number}} GreyWindow */

export const PRESETS = [
  { name: "Lung", width: 1500, level: -600 },
  { name: "Abdomen", width: 400, level: 40 },
  { name: "Bone", width: 1800, level: 400 },
  { name: "Mediastinum", width: 350, level: 50 },
  { name: "Liver", width: 150, level: 90 },
  { name: "Brain", width: 80, level: 40 },
  { name: "Stroke", width: 40, level: 40 },
];
export const [LUNG, ABDOMEN, , MEDIASTINUM, LIVER, BRAIN] = PRESETS;

const LUNG_RECIPES = ["lungs", "lung_lesions"];
/** By a label's coded meaning. A meaning such as "tumor" says nothing of the organ. @type {[RegExp, typeof LUNG][]} */
const BY_MEANING = [
  [/lung$|_lobe$|^(ground_glass|consolidation|nodule)$/, LUNG],
  [/^(heart|myocardium|effusion)$|_ventricle$/, MEDIASTINUM],
  [/^liver$/, LIVER],
  [/^(brain|hippocampus)$/, BRAIN],
  [/kidney$|^(gallbladder|spleen|pancreas|stomach|prostate)$/, ABDOMEN],
];

/** Soft tissue, unless the labels agree on another. @param {{recipe: string, labels: {role?: string}[]}[]} layers */
export function presetFor(layers) {
  if (layers.some(({ recipe }) => LUNG_RECIPES.includes(recipe))) return LUNG;
  const roles = layers.flatMap(({ labels }) => labels.map(({ role }) => role ?? ""));
  const suited = BY_MEANING.filter(([meanings]) => roles.some((role) => meanings.test(role)));
  return suited.length === 1 ? suited[0][1] : ABDOMEN;
}

/** The lead's choice, if there is one. @param {Parameters<typeof presetFor>[0]} layers @param {Record<string, any>} project */
export function openingWindow(layers, { window_width: width, window_level: level }) {
  if (!width) return presetFor(layers);
  return PRESETS.find((preset) => sameWindow(preset, { width, level })) ?? { width, level };
}

/** @param {GreyWindow} one @param {GreyWindow} other */
export const sameWindow = (one, other) => one.width === other.width && one.level === other.level;
