"""Judging one scan, and keeping its best regions."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from active_learning.regions.appearance import look_of
from active_learning.regions.canvas import Canvas
from active_learning.regions.segmenter import predict
from active_learning.regions.tiles import Tiles
from active_learning.selection.error_model import Judge
from active_learning.selection.selectors import SELECTORS, MostWrong
from active_learning.selection.self_paced import Pace
from active_learning.selection.survey import Survey as Judged
from annotator.annotation.marks import read_truth
from annotator.guidance.maps import write_maps
from annotator.guidance.models import Policy, Region, Survey
from annotator.guidance.sources import lungs_of
from annotator.guidance.storing import replace_for_scan
from annotator.iterations.models import ModelVersion
from annotator.scans.models import Scan
from imaging.layers import LESIONS
from models_zoo.networks.layer_model import LayerModel

MOST_WRONG, OFFERED = 15, 8


@dataclass(frozen=True)
class Surveyor:
    """`basis` changes whenever any of the others does."""

    version: ModelVersion
    model: LayerModel
    judge: Judge | None
    selector: str
    basis: str

    @property
    def by_engine(self) -> bool:
        return bool(self.judge and self.judge.trial.won and self.selector == Policy.Selector.RILML)

    def survey(self, scan: Scan) -> None:
        volume, iteration = scan.volume(), scan.project.iteration
        canvas = Canvas.of(volume, lungs_of(scan))
        judged = Judged(Tiles.of(predict(self.model, scan.project.layer(LESIONS), volume, canvas)), self.judge)
        reading = scan.readings.filter(is_truth=True).first()
        regions = judged.regions(scan.patient_id, scan.pk, read_truth(reading, LESIONS) if reading else None)
        rng = np.random.default_rng([scan.pk, iteration])
        selector = SELECTORS[self.selector](regions, iteration, rng)
        offered, worst = selector.choose(OFFERED), MostWrong(regions, iteration, rng).choose(MOST_WRONG)
        survey = Survey(
            scan=scan,
            model=self.version,
            basis=self.basis,
            calibrated=self.judge is not None,
            by_engine=self.by_engine,
            priority=selector.priority() if regions else 0,
            reason=self._reason(judged),
        )
        rows = [
            Region(
                survey=survey,
                figures=asdict(region),
                explanation=judged.explain(region, Pace.at(iteration).sure_at),
                look=look_of(canvas, region.slice_index, region.box).tobytes(),
                offered=region in offered,
            )
            for region in worst + [region for region in offered if region not in worst]
        ]
        replace_for_scan(survey, partial(write_maps, judged), lambda: Region.objects.bulk_create(rows))

    def _reason(self, judged: Judged) -> str:
        if self.selector != Policy.Selector.RILML:
            return f"Ordered by: {Policy.Selector(self.selector).label}."
        if not self.by_engine:
            return ""
        share = judged.wrong.sum() / max(judged.tiles.kept.sum(), 1)
        return f"About {share:.0%} of the lung is expected to need correction."
