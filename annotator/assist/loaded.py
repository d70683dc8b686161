"""The models and open scans that a worker keeps in memory. Whatever is dropped can be rebuilt from what is stored."""

import threading

from cachetools import LRUCache, cached
from django.conf import settings

from active_learning.in_scan.open_scan import OpenScan
from active_learning.simulation.ways import start_from
from annotator.annotation.models import Reading
from annotator.iterations.models import ModelVersion
from annotator.iterations.in_use import load_model
from annotator.iterations.versions import active_versions
from annotator.scans.models import Scan
from imaging.layers import Layer
from models_zoo.pipeline import Pipeline

MOST_MODELS = 6
MOST_SCAN_BYTES = 2**30

# Stored files never change, so their names are safe keys.
_model = cached(LRUCache(MOST_MODELS), key=lambda version: version.file, condition=threading.Condition())(load_model)
# A scan larger than the whole allowance is kept alone.
open_scans: LRUCache = LRUCache(MOST_SCAN_BYTES, getsizeof=lambda scan: min(scan.nbytes, MOST_SCAN_BYTES))


@cached(
    open_scans,
    key=lambda scan, layer, version, reading_id: (scan.voxels_file, layer, version and version.file, reading_id),
    condition=threading.Condition(),
)
def _open_scan(scan: Scan, layer: Layer, version: ModelVersion | None, reading_id: int) -> OpenScan:
    """Each reading has its own, so that nothing learnt from one reader's marks reaches another."""
    return OpenScan(
        scan.volume(),
        layer,
        lambda: start_from(
            Pipeline(scan.project.layers, {layer.name: _model(version)} if version else {}), scan.volume(), layer
        ),
        _model(version) if version else None,
        settings.ENCODER_WEIGHTS,
    )


def open_layer(reading: Reading, layer: str) -> OpenScan:
    project = reading.scan.project
    return _open_scan(
        reading.scan, project.layer(layer), active_versions(project).filter(layer=layer).first(), reading.pk
    )
