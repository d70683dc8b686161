"""How far the project has got, and how long the rest will take."""

from typing import Any

import numpy as np
from django.db.models import Count, Q

from annotator.annotation.models import Reading
from annotator.projects.models import Project
from annotator.reports.dashboard.selections import (
    UNFINISHED,
    baseline_scans,
    counted,
    drawn_whole,
    forecast_readings,
    unfinished_scans,
)
from annotator.reports.statistics.durations import fit_times
from annotator.scans.models import Scan

MIN_TIMED_SCANS = 5
CURVE_POINTS = 60


def progress(project: Project) -> dict[str, Any]:
    by_status = dict(project.scans.values_list("status").annotate(Count("pk")))
    baseline = baseline_scans(project).aggregate(
        picked=Count("pk"), waiting=Count("pk", filter=Q(status__in=UNFINISHED))
    )
    return {
        "statuses": [{"key": key, "name": name, "scans": by_status.get(key, 0)} for key, name in Scan.Status.choices],
        "baseline_picked": baseline["picked"],
        "baseline_waiting": baseline["waiting"],
    }


def forecast(project: Project, *, goodness_of_fit: bool) -> dict[str, Any]:
    """The contouring time left, at the pace of the latest scans. Scans that were begun count in full."""
    unfinished = unfinished_scans(project)
    whole = unfinished.filter(pk__in=drawn_whole(project))
    whole_scans = whole.count()
    # Only where a scan has several readers can it be unfinished with a reading done.
    done = Reading.objects.filter(counted(project), scan__in=whole).count() if project.readers_per_scan > 1 else 0
    left = max(whole_scans, whole_scans * project.readers_per_scan - done)
    minutes = np.sort(list(forecast_readings(project).values_list("work_seconds", flat=True))) / 60
    fits = fit_times(minutes) if len(minutes) >= MIN_TIMED_SCANS else []
    along = np.linspace(0, minutes.max(initial=0) * 1.15, CURVE_POINTS + 1)[1:]
    return {
        "readings_left": left,
        "sampled_scans_left": unfinished.count() - whole_scans,
        "timed_scans_needed": MIN_TIMED_SCANS,
        "minutes": minutes,
        "fits": [
            {"name": fit.distribution.name, "parameters": fit.parameters, "aic": fit.aic, "bic": fit.bic}
            | (fit.goodness_of_fit() if goodness_of_fit else {})
            for fit in fits
        ],
        "curves": [np.column_stack([along, fit.cdf(along)]) for fit in fits],
        "minutes_left": fits[0].total_time(left) if fits and left else None,
    }
