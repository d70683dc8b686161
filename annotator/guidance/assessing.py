"""Estimating where a model is wrong in one scan, and keeping the regions that are worth correcting."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
from django.db.models import Sum

from active_learning.regions.appearance import look_of
from active_learning.regions.canvas import Canvas
from active_learning.regions.segmenter import predict
from active_learning.regions.tiles import Tiles
from active_learning.selection.error_map import ErrorMap
from active_learning.selection.error_model import ErrorModel
from active_learning.selection.selectors import SELECTORS, MostWrong
from annotator.annotation.truth import truth_mask, truths
from annotator.guidance.maps import write_maps
from annotator.guidance.models import Assessment, Policy, Region
from annotator.guidance.sources import container_and_roi, scan_pipeline
from annotator.guidance.storing import replace_for_scan
from annotator.iterations.models import ModelVersion
from annotator.scans.models import Scan
from imaging.layers import Layer

MOST_WRONG, OFFERED = 15, 8


@dataclass(frozen=True)
class Assessor:
    """`basis` changes whenever any of the others does."""

    layer: Layer
    version: ModelVersion
    error_model: ErrorModel | None
    selector: str
    basis: str

    @property
    def by_engine(self) -> bool:
        return bool(self.error_model and self.error_model.trial.won and self.selector == Policy.Selector.RILML)

    def assess(self, scan: Scan) -> None:
        project, layer, volume = scan.project, self.layer, scan.volume()
        container, roi = container_and_roi(scan, layer)
        canvas = Canvas.of(volume, roi, layer.recipe)
        prediction = predict(scan_pipeline(scan, layer, self.version, container), layer.name, volume, canvas)
        errors, truth = (
            ErrorMap(Tiles.of(prediction), self.error_model),
            truths(project, layer).filter(scan=scan).first(),
        )
        regions = errors.regions(scan.patient_id, scan.pk, truth_mask(truth, layer) if truth else None)
        rng = np.random.default_rng([scan.pk, project.iteration])
        selector = SELECTORS[self.selector](regions, project.iteration, rng)
        offered, worst = selector.choose(OFFERED), MostWrong(regions, project.iteration, rng).choose(MOST_WRONG)
        assessment = Assessment(
            scan=scan,
            layer_id=layer.id,
            layers_revision=project.layers_revision,
            model=self.version,
            basis=self.basis,
            calibrated=self.error_model is not None,
            by_engine=self.by_engine,
            priority=selector.priority() if regions else 0,
            reason=self._reason(errors),
        )
        rows = [
            Region(
                assessment=assessment,
                figures=asdict(region),
                explanation=errors.explain(region),
                look=look_of(canvas, region.slice_index, region.box).tobytes(),
                offered=region in offered,
            )
            for region in worst + [region for region in offered if region not in worst]
        ]

        def save_the_rest() -> None:
            Region.objects.bulk_create(rows)
            set_priority(scan.pk)

        replace_for_scan(assessment, partial(write_maps, errors), save_the_rest)

    def _reason(self, errors: ErrorMap) -> str:
        if self.selector != Policy.Selector.RILML:
            return f"Ordered by: {Policy.Selector(self.selector).label}."
        if not self.by_engine:
            return ""
        share = errors.wrong.sum() / max(errors.tiles.kept.sum(), 1)
        where = "lung" if errors.tiles.prediction.canvas.in_lungs else "tissue searched"
        return f"About {share:.0%} of the {where} is expected to need correction."


def set_priority(scan_id: int) -> None:
    """The sum over the scan's layers, with the reason of the one that adds most."""
    own = Assessment.objects.filter(scan=scan_id)
    reason = own.order_by("-priority").values_list("reason", flat=True).first() or ""
    Scan.objects.filter(pk=scan_id).update(priority=own.aggregate(sum=Sum("priority"))["sum"], priority_reason=reason)
