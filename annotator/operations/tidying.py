"""Removing this machine's copies of what has been deleted."""

import shutil

from annotator.files import cache_folder
from annotator.scans.models import Patient


def forget_deleted_patients() -> None:
    cached = {int(folder.name): folder for folder in cache_folder().glob("projects/*/patients/*")}
    for deleted in cached.keys() - set(Patient.objects.filter(pk__in=cached).values_list("pk", flat=True)):
        shutil.rmtree(cached[deleted], ignore_errors=True)
