"""Choosing scans to be drawn without AI, whose times show what the AI saves."""

import random

from django.db import transaction

from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan, Split
from annotator.wording import counted
from imaging.errors import InputError


@transaction.atomic
def pick_unassisted(project: Project, count: int, seed: int | None = None) -> list[Scan]:
    """Pick at random among training scans that nobody has opened, since an opened scan has shown its proposal."""
    scans = lock_project(project).scans
    unopened = scans.filter(patient__split=Split.TRAIN, status=Scan.Status.NEW, unassisted=False, readings=None)
    candidates = list(unopened.order_by("pk").values_list("pk", flat=True))
    if len(candidates) < count:
        raise InputError(f"Only {counted(len(candidates), 'training scan')} that nobody has opened can be picked.")
    picked = scans.filter(pk__in=random.Random(seed).sample(candidates, count))
    picked.update(unassisted=True)
    audit(Action.CHANGED, "Picked the scan to be drawn without AI", project=project, scans=[x.pk for x in picked])
    return list(picked)
