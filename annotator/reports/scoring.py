"""Scoring the proposals of finished readings, ahead of the dashboard that shows the scores."""

from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotator.annotation.choosing_truth import lock_scan
from annotator.annotation.marks import read_confirmed, read_unreviewed
from annotator.annotation.models import Proposal, Reading, ReadingLayer
from annotator.annotation.proposals import proposal_mask
from annotator.annotation.truth import confirmed_layers
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.reports.models import ALL_LABELS, ProposalScore
from annotator.wording import counted
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress
from imaging.truth import truth_for
from models_zoo.evaluation import Score


def corrected_layers(project: Project) -> QuerySet[ReadingLayer]:
    """The layers of finished readings that began from a model's or a classical method's proposal."""
    proposal = Proposal.objects.filter(
        readings=OuterRef("reading"),
        layer=OuterRef("layer"),
        source__in=[Proposal.Source.MODEL, Proposal.Source.CLASSICAL],
    )
    return confirmed_layers(project).filter(Exists(proposal), inherited=[], reading__status=Reading.Status.FINISHED)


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
    """Score each corrected layer whose masks, or what they mean, have changed since it was last scored."""
    parts, stored = corrected_layers(job.project), ProposalScore.objects.filter(layer__project=job.project)
    same_layer = {"reading": OuterRef("reading"), "layer": OuterRef("layer")}
    stored.filter(~Exists(parts.filter(**same_layer)), reading__status=Reading.Status.FINISHED).delete()
    current = stored.filter(
        head=OuterRef("reading__head"),
        layers_revision=OuterRef("layer__project__layers_revision"),
        absent=OuterRef("absent"),
        **same_layer,
    )
    waiting = list(parts.exclude(Exists(current)).values_list("pk", flat=True))
    for done, part_id in enumerate(waiting):
        progress(done / len(waiting), f"Proposal {done + 1} of {len(waiting)}")
        if part := parts.filter(pk=part_id).first():
            scores = scores_of(part)
            with transaction.atomic():
                lock_scan(part.reading.scan)
                part.reading.scores.filter(layer=part.layer_id).delete()
                ProposalScore.objects.bulk_create(scores)
    return {"summary": f"Compared {counted(len(waiting), 'proposal')} with the final masks."}
