"""Scoring the proposals of finished readings, ahead of the dashboard that shows the scores."""

from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef

from annotator.annotation.choosing_truth import lock_scan
from annotator.annotation.marks import read_truth
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import proposal_mask
from annotator.jobs.models import Job
from annotator.reports.models import ALL_LABELS, ProposalScore
from annotator.wording import counted
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress


def score_proposal(reading: Reading, proposal: Proposal) -> list[ProposalScore]:
    def score(label: int, dice: float | None, worst_slice: int) -> ProposalScore:
        return ProposalScore(
            reading=reading, head=reading.head, layer=proposal.layer, label=label, dice=dice, worst_slice=worst_slice
        )

    truth = read_truth(reading, proposal.layer, at=reading.head)
    if truth is None:
        return [score(ALL_LABELS, None, 0)]
    mask = proposal_mask(proposal)
    scores = []
    for label in [ALL_LABELS, *reading.scan.project.layer(proposal.layer).values]:
        slices = [Overlap.of(*pair, label or None) for pair in zip(mask, truth, strict=True)]
        whole = sum(slices, Overlap())
        if label == ALL_LABELS or not whole.is_empty:
            worst = int(np.argmax([overlap.wrong for overlap in slices])) if whole.wrong else len(slices) // 2
            scores.append(score(label, whole.dice, worst))
    return scores


def score_reading(reading: Reading) -> None:
    scores = [score for proposal in reading.proposals.all() for score in score_proposal(reading, proposal)]
    with transaction.atomic():
        lock_scan(reading.scan)
        reading.scores.all().delete()
        ProposalScore.objects.bulk_create(scores)


def score_readings(job: Job, progress: Progress) -> dict[str, Any]:
    """Score every finished reading that began from a proposal and has changed since it was last scored."""
    finished = Reading.objects.filter(scan__project=job.project, status=Reading.Status.FINISHED)
    scored = ProposalScore.objects.filter(reading=OuterRef("pk"), head=OuterRef("head"))
    waiting = list(finished.exclude(proposals=None).exclude(Exists(scored)).values_list("pk", flat=True))
    for done, reading_id in enumerate(waiting):
        progress(done / len(waiting), f"Reading {done + 1} of {len(waiting)}")
        if reading := finished.filter(pk=reading_id).select_related("scan__project").first():
            score_reading(reading)
    return {"summary": f"Compared the proposals with the final masks of {counted(len(waiting), 'reading')}."}
