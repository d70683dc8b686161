"""What the engine reads of a project: its lungs, its lesion models and its own last file."""

from functools import lru_cache
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from annotator.annotation.proposals import proposed_lungs
from annotator.files import local_path
from annotator.guidance.models import LearnedEngine
from annotator.iterations.models import ModelVersion
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.layers import LESIONS, LUNGS, preset
from imaging.masks import Mask

if TYPE_CHECKING:
    from active_learning.selection.engine import Engine


def lungs_of(scan: Scan) -> Mask:
    """The proposed lungs, never a reader's, so that features mean the same before and after correcting."""
    if (lungs := proposed_lungs(scan)) is not None:
        return lungs
    from models_zoo.classical import propose

    return propose(scan.volume(), preset("lesion")[:1])[LUNGS]


def lesion_versions(project: Project) -> QuerySet[ModelVersion]:
    return project.model_versions.filter(layer=LESIONS)


def newest_engine(project: Project) -> LearnedEngine | None:
    return project.engines.last()


@lru_cache(maxsize=4)
def load_engine(file: str) -> "Engine":
    """Stored files never change, so their names are safe keys."""
    from active_learning.selection.engine import Engine

    return Engine.from_bytes(local_path(file).read_bytes())
