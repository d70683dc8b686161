"""Running the simulated reader on a folder of scans, and putting its counts into words."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from active_learning.simulation.ways import simulate
from annotator.assist.references import find_examples
from annotator.iterations.in_use import in_use, learned_scans, pipeline_for
from annotator.projects.models import Project
from annotator.scans.sequence_choices import choice_for
from annotator.scans.storing import checksum_of
from annotator.wording import counted
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.progress import Progress


def simulate_folder(project: Project, folder: Path, layer: Layer, progress: Progress) -> dict[str, Any]:
    """The simulated reader's counts. Scans that the model was trained on are named, because they flatter it."""
    proposers = in_use(project)
    used, version = proposers[layer.name], proposers[layer.name].version
    learnt = learned_scans(version) if version else set()
    with TemporaryDirectory(prefix="contourloop-") as scratch:
        examples, left_out = find_examples(folder, layer, Path(scratch), choice_for(project))
        if not examples:
            cause = f" {left_out[0].path}: {left_out[0].reason}" if left_out else ""
            raise InputError(f"No scan in {folder / 'images'} has a mask in {folder / layer.name}.{cause}")
        # Reading every scan first also finds a damaged one now, rather than minutes into the run.
        trained_on = [example.name for example in examples if checksum_of(example.volume()) in learnt]
        result = simulate(examples, pipeline_for(proposers), layer, progress)
    result |= {
        "layer": layer.name,
        "proposer": used.title,
        "method": used.method or None,
        "iteration": version.iteration.number if version else None,
        "trained_on": trained_on,
        "files_left_out": [asdict(file) for file in left_out],
    }
    return result | {"summary": "\n".join([_heading(result), "", *_table(result["effort"]), "", *_remarks(result)])}


def _heading(result: dict[str, Any]) -> str:
    scans = counted(len(result["scans"]), "scan")
    return f"A simulated reader finished the {result['layer']} of {scans}. Starting from: {result['proposer']}."


def _table(effort: dict[str, dict[str, dict[str, int]]]) -> list[str]:
    row = "{:<16}{:>8}{:>8}{:>8}{:>12}".format
    return [row("", "To Dice", "Slices", "Clicks", "Contour mm")] + [
        row(way.replace("_", " ").capitalize(), goal, spent["slices"], spent["clicks"], spent["contour_mm"])
        for way, goals in effort.items()
        for goal, spent in goals.items()
    ]


def _remarks(result: dict[str, Any]) -> list[str]:
    remarks = {
        "slices_saved": "To reach Dice 0.90, a fixed proposal takes {:.1f} times the slices of the full loop.",
        "dice_at_3_clicks": "Three AI clicks bring a slice to Dice {:.2f}.",
        "harmful_updates": "Head to feet, {:.0%} of the updates on offer cost the other slices more than 0.02 Dice.",
        "dice_when_estimate_says_0.90": "Where the app's estimate says 0.90, the true Dice is {:.2f}.",
    }
    lists = {
        "trained_on": "The model was trained on these scans, so the figures flatter it: {}.",
        "skipped": "Left out, for having next to nothing in their masks: {}.",
    }
    return [
        *(text.format(result[key]) for key, text in remarks.items() if result[key] is not None),
        *(text.format(", ".join(result[key])) for key, text in lists.items() if result[key]),
        *(f"Left out {file['path']}: {file['reason']}" for file in result["files_left_out"]),
    ]
