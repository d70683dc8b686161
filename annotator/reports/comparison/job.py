"""The job of a comparison. Nothing it trains is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from annotator.annotation.models import ReadingLayer
from annotator.iterations.examples import take_truths
from annotator.iterations.in_use import pipeline_of
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.reports.comparison.ordering import usable_truths
from annotator.reports.site_models import NO_SITE, SitePatient, examples_by_site, train_on, training_sites
from annotator.scans.models import Split
from imaging.layers import Layer
from imaging.masks import IGNORE, Mask
from imaging.progress import Progress, part_of
from models_zoo.evaluation import Score, by_patient, evaluate
from models_zoo.example import Example
from models_zoo.networks.architectures import ARCHITECTURES, FAST
from models_zoo.proposer import Classical, Proposer

# These take a minute for a whole scan, so they predict only a sample of its slices.
LARGE_NETWORKS = ARCHITECTURES.keys() - {FAST}
SLICES_A_SCAN = 10
TRAINING_SHARE = 0.8
STANDINGS = ("seen", "unseen")


def confirmed_slices(truth: Mask) -> list[int]:
    return [index for index, plane in enumerate(truth) if plane.min() != IGNORE]


def sampled(example: Example) -> Example:
    """With the truth of only a few evenly spread slices."""

    def truth(name: str) -> Mask | None:
        mask = example.truth(name)
        if mask is not None and len(confirmed := confirmed_slices(mask)) > SLICES_A_SCAN:
            kept = [part[len(part) // 2] for part in np.array_split(confirmed, SLICES_A_SCAN)]
            mask[np.setdiff1d(confirmed, kept)] = IGNORE
        return mask

    return replace(example, truth=truth)


@dataclass(frozen=True)
class Comparison:
    """If any model is scored `on_sample`, all are, so that their figures can be compared."""

    project: Project
    layer: Layer
    parts: Sequence[ReadingLayer]
    seconds: float
    on_sample: bool

    def scores(self, proposer: Proposer, parts: Sequence[ReadingLayer], progress: Progress) -> dict[SitePatient, Score]:
        name, examples = self.layer.name, examples_by_site(self.project, parts)
        examples = [(key, sampled(example) if self.on_sample else example) for key, example in examples]
        pipeline = pipeline_of(self.project).using({name: proposer})
        if proposer.name not in LARGE_NETWORKS:
            return evaluate(pipeline, name, examples, progress=progress)[0]
        scores = []
        for done, (key, example) in enumerate(examples):
            progress(done / len(examples), "")
            if (truth := example.truth(name)) is not None and (indices := confirmed_slices(truth)):
                mask = np.zeros_like(truth)
                mask[indices] = pipeline.sample(example.volume(), name, indices)
                scores.append((key, Score.of(mask, truth, self.layer, example.unreviewed(name))))
        return by_patient(scores)

    def row(self, name: str, progress: Progress) -> dict[str, Any]:
        """A site's model is tried on every patient it did not learn from. They are seen if they are of its own site."""
        sites, trials, records = training_sites(self.parts), [], []
        scores = {} if name in ARCHITECTURES else self.scores(Classical(name), self.parts, progress)
        for done, (site, taught) in enumerate(sites.items()):
            learned = {part.scan.patient_id for part in taught}
            if name in ARCHITECTURES:
                step = part_of(progress, done / len(sites), (done + 1) / len(sites))
                model = train_on(self.project, self.layer, taught, name, self.seconds, part_of(step, 0, TRAINING_SHARE))
                if model is None:
                    continue
                records.append(model.record | {"parameters": sum(p.numel() for p in model.segmenter.parameters())})
                tested = [part for part in self.parts if part.scan.patient_id not in learned]
                scores = self.scores(model, tested, part_of(step, TRAINING_SHARE, 1))
            trials.append(self.trial(site, {key: score for key, score in scores.items() if key[1] not in learned}))
        row: dict[str, Any] = {"model": name}
        row |= {key: mean_of(records, key) for key in ("parameters", "steps", "seconds")}
        for standing in STANDINGS:
            row[f"{standing}_dice"] = mean_of(trials, f"{standing}_dice")
            row[f"{standing}_label_dice"] = means_by_key([trial[f"{standing}_label_dice"] for trial in trials])
        return row | {"trained_on": trials}

    def trial(self, site: str, scores: Mapping[SitePatient, Score]) -> dict[str, Any]:
        trial: dict[str, Any] = {"site": site or NO_SITE}
        for standing, at_home in zip(STANDINGS, (True, False), strict=True):
            patients = by_patient((pk, score) for (at, pk), score in scores.items() if (at == site) == at_home).values()
            by_value = means_by_key([score.label_dice for score in patients])
            trial |= {
                f"{standing}_dice": fmean(score.mean_dice for score in patients) if patients else None,
                f"{standing}_label_dice": {x.name: by_value[x.value] for x in self.layer.labels if x.value in by_value},
                f"{standing}_patients": len(patients),
            }
        return trial

    @property
    def note(self) -> str:
        dice = "assisted Dice" if any(part.assisted for part in self.parts) else "Dice"
        over_labels = ", as the mean over labels" if len(self.layer.labels) > 1 else ""
        sites = ", ".join(site or NO_SITE for site in training_sites(self.parts))
        note = (
            f"{self.layer.name.capitalize()}: {dice} by patient{over_labels}, after {self.seconds:g} s of training on "
            f"each site alone ({sites})."
        )
        sample = (
            f" All are scored on up to {SLICES_A_SCAN} even slices a scan. Networks other than {FAST} predict only "
            "those, without the smoothing and cleaning of a whole scan."
        )
        return note + sample * self.on_sample


def run_comparison(job: Job, progress: Progress) -> dict[str, Any]:
    project, names, seconds = job.project, job.arguments["models"], job.arguments["seconds"]
    layer = project.layer(job.arguments["layer"])
    take_truths(project, Split.VALIDATION)
    comparison = Comparison(project, layer, usable_truths(project, layer), seconds, bool(LARGE_NETWORKS & set(names)))
    rows = []
    for done, name in enumerate(names):

        def tell(fraction: float, _: str, done: int = done) -> None:
            progress((done + fraction) / len(names), f"{names[done]}, model {done + 1} of {len(names)}")

        rows.append(comparison.row(name, tell))
    return {"layer": layer.name, "seconds": seconds, "rows": rows, "note": comparison.note, "summary": best_of(rows)}


def mean_of(rows: Sequence[Mapping[Any, Any]], key: object) -> float | None:
    values = [row[key] for row in rows if row.get(key) is not None]
    return fmean(values) if values else None


def means_by_key(rows: Sequence[Mapping[Any, float]]) -> dict[Any, float | None]:
    return {key: mean_of(rows, key) for key in dict.fromkeys(key for row in rows for key in row)}


def best_of(rows: Sequence[Mapping[str, Any]]) -> str:
    sentences = []
    for standing in STANDINGS:
        if scored := [(dice, row["model"]) for row in rows if (dice := row[f"{standing}_dice"]) is not None]:
            dice, name = max(scored)
            sentences.append(f"Best at {standing} sites: {name}, with Dice {dice:.3f}.")
    return " ".join(sentences)
