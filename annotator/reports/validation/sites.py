"""How masks fare at the sites that their model has and has not seen."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from annotator.annotation.truth import truths
from annotator.iterations.in_use import FOREIGN, pipeline_of, scans_seen
from annotator.projects.models import Project
from annotator.reports.site_models import NO_SITE, SitePatient, examples_by_site, train_on, training_sites
from annotator.reports.statistics.agreement import Estimate
from annotator.reports.validation.measures import DICE
from annotator.reports.validation.results import LayerResult
from annotator.reports.validation.tables import Row, Table
from annotator.scans.models import Split
from annotator.wording import counted
from imaging.layers import Layer
from imaging.progress import Progress, part_of
from models_zoo.evaluation import Score, by_patient, evaluate
from models_zoo.networks.architectures import FAST

TRAINING_SHARE = 0.8


def site_rows(name: str, scores: Mapping[SitePatient, Score], seen: Collection[str], otherwise: str) -> list[Row]:
    """One row for each site tested on, marked "seen" if it is among those, and `otherwise` if not."""
    by_site = defaultdict(list)
    for (site, _), score in scores.items():
        by_site[site].append(score.together)
    rows: list[Row] = []
    for site, overlaps in sorted(by_site.items()):
        dice = Estimate.of([overlap.dice for overlap in overlaps], DICE.bounds)
        jaccard = Estimate.of([overlap.jaccard for overlap in overlaps])
        standing = "seen" if site in seen else otherwise
        rows.append(
            [name, site or NO_SITE, standing, dice.count, dice.mean, dice.sd, dice.low, dice.high, jaccard.mean]
        )
    return rows


def site_table(name: str, title: str, rows: list[Row], note: str, *, assisted: bool) -> Table:
    dice = [DICE.title(assisted=assisted), "SD", "95% CI from", "95% CI to"]
    return Table(name, title, ["Source", "Tested on", "Seen or unseen", "Patients", *dice, "Jaccard"], rows, note)


def reported_sites(result: LayerResult) -> Table:
    seen, otherwise, note = set[str](), "", ""
    if version := result.origin.version:
        seen = set(scans_seen(version).values_list("site", flat=True))
        note = "A site is seen if the model was trained on any of its patients."
        if version.record.get(FOREIGN):
            note += " It has learned elsewhere too, so no site is known to be unseen."
        else:
            otherwise = "unseen"
    keys = [(each.scan.site, each.scan.patient_id) for each in result.scans]
    scores = by_patient(zip(keys, (each.masks.score for each in result.scans), strict=True))
    rows = site_rows(result.masks.name, scores, seen, otherwise)
    if result.baseline:
        scores = by_patient(zip(keys, (each.baseline.score for each in result.scans if each.baseline), strict=True))
        rows += site_rows(result.baseline.name, scores, (), "")
    return site_table("sites", f"{result.title_of(DICE)} by site", rows, note, assisted=result.assisted)


def cross_sites(project: Project, layer: Layer, seconds: float, progress: Progress) -> Table:
    """Train a model on each site's training patients alone, and test it on every site's held-out patients."""
    parts = list(truths(project, layer))
    held_out = [part for part in parts if part.scan.patient.split != Split.TRAIN]
    sites, pipeline = training_sites(parts) if held_out else {}, pipeline_of(project)
    architecture = project.architectures.get(layer.name, FAST)
    rows, trainings = [], []
    for done, (site, taught) in enumerate(sites.items()):
        step = part_of(progress, done / len(sites), (done + 1) / len(sites))
        if model := train_on(project, layer, taught, architecture, seconds, part_of(step, 0, TRAINING_SHARE)):
            examples = examples_by_site(project, held_out)
            (scores,) = evaluate(pipeline, layer.name, examples, [model], part_of(step, TRAINING_SHARE, 1))
            rows += site_rows(f"Trained on {site or NO_SITE.lower()}", scores, {site}, "unseen")
            trainings.append(f"{counted(model.record['steps'], 'step')} on {counted(model.record['scans'], 'scan')}")
    note = (
        f"Each model was trained for {seconds:g} s on one site's training patients ({'; '.join(trainings)}), tested "
        "on the validation and test patients, and then discarded."
    )
    assisted = any(part.assisted for part in held_out)
    title = f"{DICE.title(assisted=assisted)} when trained on one site and tested on each"
    return site_table("site-matrix", title, rows, note, assisted=assisted)
