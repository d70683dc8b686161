"""Scoring the proposals of finished readings, ahead of the dashboard that shows the scores."""

from typing import Any

import numpy as np
from django.db import transaction

from annotator.annotation.choosing_truth import lock_scan
from annotator.annotation.marks import read_confirmed, read_unreviewed
from annotator.annotation.models import Proposal, Reading, ReadingLayer
from annotator.annotation.proposals import proposal_mask
from annotator.annotation.truth import confirmed_layers
from annotator.jobs.models import Job
from annotator.reports.models import ALL_LABELS, ProposalScore
from annotator.wording import counted
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress
from imaging.truth import truth_for
from models_zoo.evaluation import Score

SCORED_SOURCES = (Proposal.Source.MODEL, Proposal.Source.CLASSICAL)


def scores_of(part: ReadingLayer) -> list[ProposalScore]:
    reading, project = part.reading, part.reading.scan.project
    layer = project.layer_by_id(part.layer_id)
    if (truth := read_confirmed(reading, layer, reading.head)) is None:
        return []
    mask = proposal_mask(reading.scan, reading.proposals.get(layer=layer.id))
    unreviewed = read_unreviewed(reading, layer, reading.head, part.absent)
    score, truth = Score.of(mask, truth, layer, unreviewed), truth_for(mask, truth, unreviewed)

    def worst_slice(label: int) -> int:
        wrong = [Overlap.of(*pair, label or None).wrong for pair in zip(mask, truth, strict=True)]
        return int(np.argmax(wrong)) if any(wrong) else len(wrong) // 2

    scored = {"head": reading.head, "layers_revision": project.layers_revision, "absent": part.absent}
    return [
        ProposalScore(
            reading=reading, layer_id=layer.id, label=label, dice=dice, worst_slice=worst_slice(label), **scored
        )
        for label, dice in {ALL_LABELS: score.dice, **score.label_dice}.items()
    ]


def score_readings(job: Job, progress: Progress) -> dict[str, Any]:
    """Score each layer of a finished reading that began from a model's or a classical method's proposal.

    One is scored again if its masks, or what they mean, have changed.
    """
    finished = {"layer__project": job.project, "reading__status": Reading.Status.FINISHED}
    parts, stored = (
        confirmed_layers(job.project).filter(inherited=[], **finished),
        ProposalScore.objects.filter(**finished),
    )
    # The three are matched here, since SQLite's plan for one query takes time in the square of the readings.
    proposals = Proposal.objects.filter(layer__project=job.project, source__in=SCORED_SOURCES)
    proposed = set(proposals.values_list("readings", "layer"))
    rows = stored.filter(label=ALL_LABELS).values_list("reading", "layer", "head", "layers_revision", "absent")
    scored = {row[:2]: row[2:] for row in rows}
    wanted = parts.values_list("pk", "reading", "layer", "reading__head", "layer__project__layers_revision", "absent")
    waiting = [row[0] for row in wanted if row[1:3] in proposed and scored.pop(row[1:3], None) != row[3:]]
    for reading_id, layer_id in scored:  # Nothing is confirmed in them any more.
        stored.filter(reading=reading_id, layer=layer_id).delete()
    for done, part_id in enumerate(waiting):
        progress(done / len(waiting), f"Proposal {done + 1} of {len(waiting)}")
        if part := parts.filter(pk=part_id).first():
            scores = scores_of(part)
            with transaction.atomic():
                lock_scan(part.reading.scan)
                part.reading.scores.filter(layer=part.layer_id).delete()
                ProposalScore.objects.bulk_create(scores)
    return {"summary": f"Compared {counted(len(waiting), 'proposal')} with the final masks."}
