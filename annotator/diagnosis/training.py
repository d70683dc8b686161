"""Cross-validating classifiers, putting the best to use, and reporting on it."""

import zipfile
from functools import partial
from typing import IO, Any

import numpy as np
from django.core.files.storage import default_storage
from django.db import transaction

from active_learning.diagnosis.choices import CONTROL, LEAGUE, ClassifierRecipe
from active_learning.diagnosis.pictures import sampled_slices
from active_learning.diagnosis.recipes import trainer
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.diagnosis.cohort import Cohort, cohorts
from annotator.diagnosis.document import report_files
from annotator.diagnosis.features import looks_of
from annotator.diagnosis.measuring import measure_truths
from annotator.diagnosis.models import Classifier, Suggestion
from annotator.diagnosis.ordering import Order
from annotator.diagnosis.suggesting import CASES, suggestion_fields
from annotator.diagnosis.trials import Trial
from annotator.files import store_file
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.reports.models import Report
from annotator.reports.validation.storing import store_report
from annotator.scans.models import Split
from annotator.stored_rows import delete_with_files
from imaging.errors import InputError
from imaging.layers import layer_with
from imaging.progress import Progress
from imaging.recipes import LUNG_LESION_RECIPE
from models_zoo.classifiers.backbones import MissingWeights
from models_zoo.classifiers.calibrated import Calibrated, TrainingSet, cross_validate


def within(progress: Progress, start: float, share: float, title: str) -> Progress:
    return lambda done, text: progress(start + share * done, f"{title}: {text.lower()}")


def try_recipe(recipe: ClassifierRecipe, cohort: Cohort, order: Order, progress: Progress) -> Trial:
    train = trainer(recipe, len(cohort.classes))

    def train_fold(examples: TrainingSet) -> Calibrated:
        progress(1, "cross-validating")
        return train(examples)

    examples = cohort.training_set(recipe.features, progress, mirror=order.mirror)
    return Trial(recipe, cohort, cohort.by_scan(cross_validate(train_fold, examples, order.folds)))


def try_recipes(cohort: Cohort, order: Order, progress: Progress) -> tuple[list[Trial], Trial, list[str]]:
    """The trials with the best first, the control, and why any network was not run."""
    recipes = list(dict.fromkeys([*map(ClassifierRecipe.parse, order.recipes), *LEAGUE * order.league, CONTROL]))
    trials, missing, share = [], [], 0.8 / len(recipes)
    for done, recipe in enumerate(recipes):
        try:
            trials.append(try_recipe(recipe, cohort, order, within(progress, done * share, share, recipe.title)))
        except MissingWeights as error:
            missing.append(f"{recipe.title} was not run. {error}")
    *candidates, control = trials
    if not candidates:
        raise InputError(" ".join(missing))
    return sorted(candidates, key=lambda trial: -trial.auc), control, missing


def write_classifier(calibrated: Calibrated, best: Trial, file: IO[bytes]) -> None:
    cohort = best.cohort
    scans = [scan.pk for scan in cohort.scans]
    looks = [looks_of(scan, best.recipe, soft_tissue=cohort.soft_tissue) for scan in cohort.scans]
    with zipfile.ZipFile(file, "w") as archive:
        calibrated.write(archive)
        with archive.open(CASES, "w") as cases:
            np.savez(cases, scans=scans, patients=cohort.patients, labels=cohort.labels, looks=looks)


def put_to_use(project: Project, calibrated: Calibrated, best: Trial, control: Trial, report: Report) -> None:
    """A training scan's suggestion is its cross-validated one, since the final classifier knows its answer."""
    cohort = best.cohort
    file = store_file(f"{project.folder}/classifiers", ".zip", partial(write_classifier, calibrated, best))
    with transaction.atomic():
        patients = lock_project(project).patients.filter(pk__in=set(cohort.patients), split=Split.TRAIN)
        if patients.update(split_fixed=True) < len(set(cohort.patients)):
            default_storage.delete(file)
            raise InputError("A patient was deleted or moved to another split during the training. Retry it.")
        delete_with_files(Classifier.objects.filter(project=project))
        classifier = Classifier.objects.create(
            project=project,
            recipe=str(best.recipe),
            classes=[each.name for each in cohort.classes],
            positive=cohort.positive,
            is_xray=cohort.scans[0].is_xray,
            soft_tissue=cohort.soft_tissue,
            planes=sorted(cohort.planes),
            auc=best.auc,
            border_auc=control.auc,
            file=file,
            report=report,
        )
        classifier.patients.set(patients)
        audit(Action.CHANGED, f"Put a new classifier to use: {best.recipe.title}, AUC {best.auc:.3f}", project=project)
        Suggestion.objects.bulk_create(
            Suggestion(
                scan=scan,
                standing=Suggestion.Standing.CROSS_VALIDATED,
                **suggestion_fields(classifier, np.take(sampled_slices(scan.slices), kept).tolist(), by_slice),
            )
            for scan, kept, by_slice in zip(cohort.scans, cohort.kept, best.by_slice, strict=True)
        )


def run_training(job: Job, progress: Progress) -> dict[str, Any]:
    order, project = Order(**job.arguments), job.project
    cohort, test_sets, notes = cohorts(project, order.folds, Project.objects.filter(pk=order.outside or 0).first())
    trials, control, missing = try_recipes(cohort, order, progress)
    best, finishing = trials[0], within(progress, 0.8, 0.1, trials[0].recipe.title)
    examples = cohort.training_set(best.recipe.features, finishing, mirror=order.mirror)
    calibrated = trainer(best.recipe, len(cohort.classes))(examples)
    tests = [
        Trial(best.recipe, x, x.by_scan(calibrated.probabilities(x.training_set(best.recipe.features, finishing).rows)))
        for x in test_sets
    ]
    lesions = layer_with(project.layers, LUNG_LESION_RECIPE)
    measured = measure_truths(project, within(progress, 0.9, 0.1, "Report"), lesions) if lesions else ()
    burdens = [burden for burden in measured if burden.confirmed]
    summary = (
        f"Classifier: {best.recipe.title}, AUC {best.auc:.3f} in {order.folds} folds of {len(set(cohort.patients))} "
        f"patients; the pictures' borders alone give {control.auc:.3f}."
    )
    files = report_files(project, summary, [*notes, *missing], trials, control, tests, burdens)
    delete_with_files(project.reports.filter(job=job))
    report = store_report(job, files, summary=summary, patient_ids=list(project.patients.values_list("pk", flat=True)))
    put_to_use(project, calibrated, best, control, report)
    return {
        "summary": " ".join([summary, *notes, *missing]),
        "report": report.pk,
        "auc": {trial.recipe.title: trial.auc for trial in [*trials, control]},
    }
