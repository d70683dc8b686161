"""The network that follows objects in 3D. A worker loads it as it starts, so that no gesture waits for it."""

import logging
from typing import TYPE_CHECKING

from django.conf import settings

from imaging.errors import InputError

if TYPE_CHECKING:
    from models_zoo.prompts.sam import Sam

logger = logging.getLogger(__name__)
LOADING = "The model for 3D is loading."


class Tracking:
    sam: "Sam | None" = None
    why_missing = LOADING

    @property
    def is_loading(self) -> bool:
        return self.sam is None and self.why_missing == LOADING

    def load(self) -> None:
        if not settings.PROMPTS_IN_3D:
            self.why_missing = "3D is turned off on this server."
            return
        try:
            from models_zoo.prompts.sam import load_sam

            self.sam, self.why_missing = load_sam(settings.ENCODER_WEIGHTS), ""
        except InputError as error:
            self.why_missing = f"{error} Then restart the server."
        except Exception:
            logger.exception("SAM could not be loaded.")
            self.why_missing = "The model for 3D could not be loaded; the worker's log has the details."


tracking = Tracking()
