"""The tables of a classifier's report."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from active_learning.diagnosis.classes import RISK_LEVELS, risk_level, risk_names
from annotator.diagnosis.labelling import table_classes
from annotator.diagnosis.models import Burden, Call, classes_of
from annotator.diagnosis.scan_table import FIGURES
from annotator.diagnosis.trials import Trial
from annotator.projects.models import Project
from annotator.reports.statistics.agreement import correlation, paired
from annotator.reports.validation.tables import Table
from annotator.wording import counted
from imaging.metrics.classification import call_measures, confusion

IN_THE_LEAGUE = ("AUC", "Accuracy", "Sensitivity", "Specificity", "F1", "MCC", "Kappa")
CORRELATED = ("bispectrum", "ground_glass_percent", "consolidation_percent", "lesion_ml")


def measures_table(chosen: Sequence[Trial], control: Trial) -> Table:
    trials = [*chosen, control]
    rows = [
        ["Scans", *(len(x.cohort.scans) for x in trials)],
        ["Patients", *(len(set(x.cohort.patients)) for x in trials)],
    ]
    rows += [[name, *(trial.measures[name] for trial in trials)] for name in control.measures]
    header = ["Measure", *(trial.cohort.name for trial in chosen), control.recipe.title]
    positive = ", ".join(each.name for each in control.cohort.classes if each.positive)
    note = f"By scan, of {positive} against the rest, called at a risk of 0.5. MAE and RMSE are the risk's."
    return Table("measures", chosen[0].recipe.title, header, rows, note)


def league_table(trials: Sequence[Trial]) -> Table:
    rows = [[trial.recipe.title, *(trial.measures[name] for name in IN_THE_LEAGUE)] for trial in trials]
    return Table("league", "League table", ["Classifier", *IN_THE_LEAGUE], rows, "All on the same folds.")


def confusion_table(trial: Trial, number: int) -> Table:
    names = [each.name for each in trial.cohort.classes]
    counts = confusion(trial.cohort.labels, trial.probabilities.argmax(axis=1), len(names)).tolist()
    rows = [[name, *row] for name, row in zip(names, counts, strict=True)]
    header = ["True class", *(f"Called {name}" for name in names)]
    return Table(f"confusion-{number}", f"Confusion matrix. {trial.cohort.name}", header, rows)


def risk_table(trials: Sequence[Trial]) -> Table:
    rows = []
    for trial in trials:
        levels = np.array([risk_level(risk) for risk in trial.risks])
        for label, each in enumerate(trial.cohort.classes):
            own = levels[trial.cohort.labels == label]
            rows.append([trial.cohort.name, each.name, *(int((own == level).sum()) for level in RISK_LEVELS)])
    return Table("risk", "Scans at each level of risk", ["Set", "True class", *map(str.title, RISK_LEVELS)], rows)


def readers_table(project: Project) -> Table:
    """Only a table's diagnosis can judge the readers, since the other classes are their own calls."""
    classes = classes_of(project)
    reference, positive = table_classes(project, classes), {each.name for each in classes if each.positive}
    learned = risk_names(classes, [each.name for each in classes if each.learned])
    shown = Call.objects.filter(scan__project=project, shown_fairly=True)
    calls = [call for call in shown if call.scan_id in reference and call.shown_positive == learned]
    called = {
        "Reader alone": [call.first in positive for call in calls],
        "Model alone": [(call.shown_risk or 0) >= 0.5 for call in calls],
        "Reader with model": [call.final in positive for call in calls],
    }
    found = [call_measures([reference[call.scan_id].positive for call in calls], each) for each in called.values()]
    rows = [[name, *(each[name] for each in found)] for name in found[0]] if calls else []
    note = (
        f"On the {counted(len(calls), 'call')} for which a reader saw a suggestion of this risk and the case table "
        "gives a diagnosis. The model is whichever made that suggestion, and had not seen the patient."
    )
    return Table("readers", "Readers and the model", ["Measure", *called], rows, note)


def correlation_table(trials: Sequence[Trial], burdens: Sequence[Burden]) -> Table:
    risks = {scan.pk: risk for trial in trials for scan, risk in zip(trial.cohort.scans, trial.risks, strict=True)}
    by_patient = defaultdict(list)
    for burden in burdens:
        scan = burden.scan
        by_patient[scan.patient_id].append([risks.get(scan.pk), *map((burden.figures or {}).get, CORRELATED)])
    means = np.array([np.array(scans, dtype=float).mean(axis=0) for scans in by_patient.values()])
    columns = zip(["Risk", *(FIGURES[name] for name in CORRELATED)], means.T, strict=False)
    rows = [[a, b, paired(x, y).shape[1], *correlation(x, y)] for (a, x), (b, y) in combinations(columns, 2)]
    note = (
        "Pearson's, over the patients whose lesions are wholly confirmed. The bispectrum grows with a lesion's size "
        "and density, so it adds something only where it does better than plain lesion volume."
    )
    return Table("correlations", "Risk, bispectrum and burden", ["First", "Second", "Patients", "r", "p"], rows, note)
