"""Turning a table of clicks and boxes into masks, without a project."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from annotator.iterations.segmenting import Segmented, require_scans, segment_each
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.progress import Progress
from imaging.readers.case_table import case_key
from imaging.readers.found import Found, FoundScan, PictureOptions, Skipped
from imaging.readers.prompt_table import PromptRow, read_prompt_table
from imaging.readers.search import find
from imaging.readers.sequence_names import SequenceChoice
from imaging.volume import Volume
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.outline import Outline
from models_zoo.prompts.sam import Sam, load_sam
from models_zoo.prompts.tracker import Tracker, clearest_sequence

LAYER = "objects"


def segment_prompted(
    paths: Sequence[Path],
    out: Path,
    table: Path,
    weights_folder: Path | None,
    *,
    pictures: PictureOptions,
    progress: Progress,
    sequences: SequenceChoice | None = None,
) -> dict[str, Any]:
    """A row whose scan is missing, or does not hold its mark, is listed as skipped, and the rest go on."""
    rows = read_prompt_table(table)
    with find(paths, pictures, sequences) as found:
        require_scans(found)
        rows_of = _assign(rows, found)
        found.scans = list(rows_of)
        sam = load_sam(weights_folder)

        def method(scan: FoundScan, volume: Volume) -> Segmented:
            return _outline_rows(sam, volume, rows_of[scan])

        return segment_each(found, out, [LAYER], method, f"{LAYER} by SAM 2.1 from the prompts", progress)


def _assign(rows: list[PromptRow], found: Found) -> dict[FoundScan, list[PromptRow]]:
    """Each scan's rows. Rows and scans that are left over are added to what `found` skipped."""
    exact, without_zeros = defaultdict(list), defaultdict(list)
    for scan in found.scans:
        exact[key := case_key(scan.name)].append(scan)
        if key.isdigit():
            without_zeros[key.lstrip("0") or "0"].append(scan)
    rows_of, refused = defaultdict(list), []
    for row in rows:
        # Spreadsheets drop the zeros in front of a number.
        scans = exact.get(row.case) or without_zeros.get(row.case, [])
        if len(scans) != 1:
            count = "Several scans have" if scans else "No scan has"
            reason = f"{count} the name of its case. Scans are named like {(scans or found.scans)[0].name!r}."
        elif not (reason := _outside(row, scans[0].grid)):
            rows_of[scans[0]].append(row)
            continue
        refused.append(Skipped(f"Line {row.line} of the prompt table", reason, failed=True))
    if not rows_of:
        raise InputError(f"No row can be used. {refused[0].path}: {refused[0].reason}")
    unmarked = [Skipped(str(scan.location), "No usable row names it.") for scan in found.scans if scan not in rows_of]
    found.skipped += refused + unmarked
    return rows_of


def _outside(row: PromptRow, grid: Grid) -> str:
    """Why the mark is not in the scan, if it is not. A box may reach over the edge."""
    centre = np.mean(row.points_lps, axis=0)
    as_given, as_ras = grid.nearest_voxels([centre, centre * (-1, -1, 1)])[1]
    hint = " It would lie inside if it were in RAS; for LPS, change the signs of x and y." if as_ras else ""
    return "" if as_given else f"It lies outside its scan.{hint}"


def _outline_rows(sam: Sam, volume: Volume, rows: list[PromptRow]) -> Segmented:
    """Where objects overlap the smaller keeps the voxels, as a lesion does within its organ."""
    outlines, sequences, notes = {}, {}, []
    for row in rows:
        outlines[row], sequences[row] = _outline_row(sam, volume, row)
    labels = np.zeros(volume.grid.shape, dtype=np.min_scalar_type(max(row.label for row in rows)))
    objects = []
    for row in sorted(rows, key=lambda row: outlines[row].mask.sum()):
        box, mask = outlines[row].box, outlines[row].mask
        taken = mask & (labels[box] != 0) & (labels[box] != row.label)
        if not mask.any():
            notes.append(f"Nothing was found at the mark of line {row.line}.")
        elif taken.any():
            notes.append(f"The object of line {row.line} leaves {taken.sum()} of its voxels to smaller ones.")
        labels[box][mask & ~taken] = row.label
        volume_ml = round(float((mask & ~taken).sum(axis=(1, 2)) @ volume.grid.voxel_ml[box[0]]), 3)
        objects.append({"line": row.line, "label": row.label, "volume_ml": volume_ml, "sequence": sequences[row] + 1})
    if volume.others:
        names = [volume.sequences[n].sequence or f"sequence {n + 1}" for n in sorted(set(sequences.values()))]
        notes.append(f"Outlined on {', '.join(names)}.")
    return Segmented({LAYER: labels}, notes, {"objects": sorted(objects, key=lambda each: each["line"])})


def _outline_row(sam: Sam, volume: Volume, row: PromptRow) -> tuple[Outline, int]:
    """A box that lies in no one plane is drawn on its middle slice, and its object is cut to it."""
    grid = volume.grid
    voxels = grid.nearest_voxels(row.points_lps)[0].clip(0, np.subtract(grid.shape, 1))
    first, last = voxels.min(axis=0), voxels.max(axis=0)
    axis = int((first == last).argmax())
    corners = [first] if (first == last).all() else [first, last]
    prompt = Prompt(
        Gesture.BOX if len(corners) == 2 else Gesture.CLICK,
        int(first[axis] + last[axis]) // 2,
        tuple(tuple(np.delete(corner, axis).tolist()) for corner in corners),
        axis=axis,
    )
    sequence = clearest_sequence(sam, volume, prompt)
    *_, outline = Tracker(sam, volume, sequence).answer(prompt)
    if (first < last).all():
        outline = outline.within(tuple(map(slice, first.tolist(), (last + 1).tolist())))
    return outline, sequence
