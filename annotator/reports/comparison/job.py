"""The job of a comparison. Nothing it trains is kept."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from annotator.annotation.marks import read_truth
from annotator.iterations.examples import take_truths as take_readings
from annotator.jobs.models import Job
from annotator.reports.comparison.ordering import usable_cases
from annotator.reports.validation.cases import Case
from annotator.reports.validation.sites import NO_SITE, largest_sites, train_on
from annotator.scans.models import Split
from imaging.layers import Layer
from imaging.masks import IGNORE
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress, part_of
from models_zoo.networks.architectures import ARCHITECTURES
from models_zoo.networks.inference import predict_slices
from models_zoo.segment import segment

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

# The larger networks take a minute for a whole scan.
SLICES_A_SCAN = 10
TRAINING_SHARE = 0.8


def run_comparison(job: Job, progress: Progress) -> dict[str, Any]:
    project, names, seconds = job.project, job.arguments["models"], job.arguments["seconds"]
    layer = project.layer(job.arguments["layer"])
    take_readings(project, Split.VALIDATION)
    cases = usable_cases(project, layer.name)
    sites = largest_sites([case for case in cases if case.split == Split.TRAIN])
    rows = [
        compare_one(name, layer, sites, cases, seconds, part_of(progress, done / len(names), (done + 1) / len(names)))
        for done, name in enumerate(names)
    ]
    assisted = any(layer.name in case.reading().ai_layers for case in cases)
    note = (
        f"{layer.name.capitalize()}: {'assisted ' * assisted}Dice by patient, on up to {SLICES_A_SCAN} even slices a "
        f"scan, after {seconds:g} s of training on each site alone ({', '.join(site or NO_SITE for site in sites)})."
    )
    return {"layer": layer.name, "seconds": seconds, "rows": rows, "note": note, "summary": best_of(rows)}


def compare_one(
    name: str, layer: Layer, sites: Mapping[str, list[Case]], cases: Sequence[Case], seconds: float, progress: Progress
) -> dict[str, Any]:
    """A site's model is tried on every patient it did not learn from. They are seen if they are of its own site."""
    trials, records = [], []
    overlaps: dict[Case, Overlap] = {}
    for done, (site, taught) in enumerate(sites.items()):
        report = part_of(progress, done / len(sites), (done + 1) / len(sites))

        def tell(fraction: float, _: str = "", report: Progress = report, site: str = site) -> None:
            report(TRAINING_SHARE * fraction, f"{name} on {site or NO_SITE.lower()}")

        proposer: LayerModel | str = name
        if name in ARCHITECTURES:
            if not (model := train_on(taught, layer, seconds, tell, name)):
                continue
            proposer, overlaps = model, {}
            records.append(model.record | {"parameters": sum(each.numel() for each in model.segmenter.parameters())})
        learned = {case.patient_id for case in taught}
        tested = [case for case in cases if case.patient_id not in learned]
        for case in tested:
            tell(1)
            if case not in overlaps:
                overlaps[case] = sampled_overlap(case, layer, proposer)
        trials.append(
            {
                "site": site or NO_SITE,
                **by_patient("seen", {case: overlaps[case] for case in tested if case.site == site}),
                **by_patient("unseen", {case: overlaps[case] for case in tested if case.site != site}),
            }
        )
    means = {key: mean_of(trials, key) for key in ("seen_dice", "unseen_dice")}
    costs = {key: mean_of(records, key) for key in ("parameters", "steps", "seconds")}
    return {"model": name, **costs, **means, "trained_on": trials}


def sampled_overlap(case: Case, layer: Layer, proposer: "LayerModel | str") -> Overlap:
    reading = case.reading()
    if (truth := read_truth(reading, layer.name)) is None:
        return Overlap()
    confirmed = [index for index, plane in enumerate(truth) if plane.min() != IGNORE]
    if not confirmed:
        return Overlap()
    sample = [part[len(part) // 2] for part in np.array_split(confirmed, min(SLICES_A_SCAN, len(confirmed)))]
    if isinstance(proposer, str):
        masks = segment(reading.scan.volume(), [layer], {layer.name: proposer})[layer.name][sample]
    else:
        masks = predict_slices(proposer, layer, reading.scan.volume(), sample)
    return Overlap.of(masks, truth[sample])


def by_patient(standing: str, overlaps: Mapping[Case, Overlap]) -> dict[str, Any]:
    pooled: dict[int, Overlap] = defaultdict(Overlap)
    for case, overlap in overlaps.items():
        pooled[case.patient_id] += overlap
    dice = fmean(overlap.dice for overlap in pooled.values()) if pooled else None
    return {f"{standing}_dice": dice, f"{standing}_patients": len(pooled)}


def mean_of(rows: Sequence[Mapping[str, Any]], key: str) -> float | None:
    values = [row[key] for row in rows if row[key] is not None]
    return fmean(values) if values else None


def best_of(rows: Sequence[Mapping[str, Any]]) -> str:
    sentences = []
    for standing in ("seen", "unseen"):
        if scored := [(dice, row["model"]) for row in rows if (dice := row[f"{standing}_dice"]) is not None]:
            dice, name = max(scored)
            sentences.append(f"Best at {standing} sites: {name}, with Dice {dice:.3f}.")
    return " ".join(sentences)
