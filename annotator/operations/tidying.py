"""Removing this machine's copies of what has been deleted."""

import shutil

from annotator.files import cache_folder
from annotator.projects.models import Project
from annotator.scans.models import Patient


def forget_deleted_patients() -> None:
    """And deleted projects."""
    for pattern, rows in (("projects/*", Project.objects), ("projects/*/patients/*", Patient.objects)):
        cached = {int(folder.name): folder for folder in cache_folder().glob(pattern)}
        for deleted in cached.keys() - set(rows.filter(pk__in=cached).values_list("pk", flat=True)):
            shutil.rmtree(cached[deleted], ignore_errors=True)
