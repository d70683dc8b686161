"""How masks fare at the sites that their model has and has not seen."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from django.conf import settings

from annotator.annotation.marks import read_truth
from annotator.annotation.truth import example_of, truth_readings
from annotator.projects.models import Project
from annotator.reports.statistics.agreement import Estimate
from annotator.reports.validation.cases import Case, cases_of
from annotator.reports.validation.measures import DICE
from annotator.reports.validation.results import LayerResult
from annotator.reports.validation.tables import Row, Table
from annotator.scans.models import Scan, Split
from imaging.layers import Layer
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress
from models_zoo.networks.architectures import FAST
from models_zoo.segment import segment

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

NO_SITE = "No site given"
MAX_SITE_MODELS = 12


def site_rows(name: str, seen: Collection[str] | None, overlaps: Iterable[tuple[Case, Overlap]]) -> list[Row]:
    """One row for each site tested on. `seen` is None for masks that were not trained here."""
    pooled: dict[str, dict[int, Overlap]] = defaultdict(lambda: defaultdict(Overlap))
    for case, overlap in overlaps:
        pooled[case.site][case.patient_id] += overlap
    rows: list[Row] = []
    for site, patients in sorted(pooled.items()):
        dice = Estimate.of([overlap.dice for overlap in patients.values()], DICE.bounds)
        jaccard = Estimate.of([overlap.jaccard for overlap in patients.values()])
        standing = "" if seen is None else "seen" if site in seen else "unseen"
        rows.append(
            [name, site or NO_SITE, standing, dice.count, dice.mean, dice.sd, dice.low, dice.high, jaccard.mean]
        )
    return rows


def site_table(name: str, title: str, rows: list[Row], note: str, *, assisted: bool) -> Table:
    dice = [DICE.title(assisted=assisted), "SD", "95% CI from", "95% CI to"]
    return Table(name, title, ["Source", "Tested on", "Seen or unseen", "Patients", *dice, "Jaccard"], rows, note)


def reported_sites(result: LayerResult) -> Table:
    seen = None
    if version := result.origin.version:
        trained_on = Scan.objects.filter(patient__in=version.patients.all(), readings__is_truth=True)
        seen = set(trained_on.values_list("site", flat=True))
    rows = site_rows(result.masks.name, seen, [(scan.case, scan.masks.overlaps[result.main]) for scan in result.scans])
    if result.baseline:
        overlaps = [(scan.case, scan.baseline.overlaps[result.main]) for scan in result.scans if scan.baseline]
        rows += site_rows(result.baseline.name, None, overlaps)
    note = "A site is seen if the model was trained on any of its patients." if version else ""
    return site_table("sites", f"{result.title_of(DICE)} by site", rows, note, assisted=result.assisted)


def train_on(
    cases: Sequence[Case], layer: Layer, seconds: float, progress: Progress, architecture: str
) -> "LayerModel | None":
    """A segmenter alone, to be measured and discarded."""
    # Imported here, so that a report which trains nothing never waits for torch.
    from models_zoo.training.layers import train_layers

    return train_layers(
        [example_of(case.reading_id) for case in cases],
        [layer],
        seconds=seconds,
        architectures={layer.name: architecture},
        changes={"correctors_share": 0},
        encoder_weights=settings.ENCODER_WEIGHTS,
        on_progress=progress,
    ).get(layer.name)


def cross_sites(project: Project, layer: Layer, seconds: float, progress: Progress) -> Table:
    """Train a model on each site's training patients alone, and test it on every site's held-out patients."""
    cases = cases_of(truth_readings(project), layer.name)
    held_out = [case for case in cases if case.split != Split.TRAIN]
    training = largest_sites([case for case in cases if case.split == Split.TRAIN]) if held_out else {}
    architecture = project.architectures.get(layer.name, FAST)
    rows, steps, assisted = [], [], False
    for done, (site, examples) in enumerate(training.items()):

        def report(fraction: float, _: str = "", done: int = done) -> None:
            progress((done + fraction) / len(training), f"Site {done + 1} of {len(training)}, {layer.name}")

        model = train_on(examples, layer, seconds, report, architecture)
        models = {layer.name: model} if model else {}
        overlaps = []
        steps += [str(model.record["steps"]) for model in models.values()]
        for case in held_out if models else []:
            report(1)
            reading = case.reading()
            if (truth := read_truth(reading, layer.name)) is not None:
                overlaps.append((case, Overlap.of(segment(reading.scan.volume(), [layer], models)[layer.name], truth)))
                assisted |= layer.name in reading.ai_layers
        rows += site_rows(f"Trained on {site or NO_SITE.lower()}", {site}, overlaps)
    note = (
        f"Each model was trained for {seconds:g} s ({', '.join(steps)} steps) on one site's training patients, tested "
        "on the validation and test patients, and then discarded."
    )
    title = f"{DICE.title(assisted=assisted)} when trained on one site and tested on each"
    return site_table("site-matrix", title, rows, note, assisted=assisted)


def largest_sites(cases: Sequence[Case]) -> dict[str, list[Case]]:
    by_site = defaultdict(list)
    for case in cases:
        by_site[case.site].append(case)
    return dict(sorted(sorted(by_site.items(), key=lambda site: -len(site[1]))[:MAX_SITE_MODELS]))
