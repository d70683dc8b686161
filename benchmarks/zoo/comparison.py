"""`contourloop compare` on a project of `covid-volumes` in which fold 0 is the validation split."""

from typing import Any

from annotator.jobs.commands import run_here
from benchmarks.datasets import covid_volumes
from benchmarks.fold_models import LAYERS
from benchmarks.own_installation import add_scan, confirm_truth, own_installation
from benchmarks.stopwatch import shown
from models_zoo.catalogue import offered_for

SECONDS = 20


def measure() -> dict[str, Any]:
    with own_installation():
        from annotator.projects.services import create_project
        from annotator.reports.comparison.ordering import record_comparison

        project = create_project("Zoo", LAYERS)
        for case in covid_volumes():
            scan = add_scan(project, case.example, case.patient, "train" if case.fold else "validation")
            project.scans.filter(pk=scan.pk).update(site=case.site)
            confirm_truth(scan, case.example)
        return {
            layer.name: shown(run_here(record_comparison(project, layer.name, offered_for(layer), SECONDS)))
            for layer in LAYERS
        }
