"""An empty installation that the benchmark's own process is inside of. A process can open only one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.command_line import open_installation
from benchmarks.places import scratch_folder
from models_zoo.example import Example

if TYPE_CHECKING:
    from annotator.projects.models import Project
    from annotator.scans.models import Scan


@contextmanager
def own_installation() -> Iterator[Path]:
    """Its home. Django's models can be imported from here on."""
    with scratch_folder() as home:
        # Whatever installation the shell points at must be left alone.
        for name in ("DATABASE_URL", "CELERY_BROKER_URL", "CONTOURLOOP_FILES"):
            os.environ.pop(name, None)
        os.environ["CONTOURLOOP_HOME"] = os.environ["XDG_CONFIG_HOME"] = str(home)
        open_installation()
        yield home


def add_scan(project: "Project", example: Example, patient: str, split: str = "train") -> "Scan":
    """Store it unread, which queues its proposal. Under another patient, the same voxels count as another scan."""
    from annotator.scans.models import Split
    from annotator.scans.patients import patient_named
    from annotator.scans.storing import store_scan

    owner = patient_named(project, patient, Split(split))
    return store_scan(example.volume(), patient=owner, name=example.name, checksum=f"{patient} {example.name}")


def confirm_truth(scan: "Scan", example: Example) -> None:
    """Store the example's reference masks as if they had been imported."""
    from annotator.annotation.finishing import store_confirmed
    from annotator.annotation.models import Reading

    masks = {layer.name: mask for layer in scan.project.layers if (mask := example.truth(layer.name)) is not None}
    store_confirmed(scan, masks, source=Reading.Source.IMPORTED)
