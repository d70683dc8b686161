"""Settings for a real worker, in which an iteration hangs on its first two attempts."""

import time
from dataclasses import replace

from annotator.jobs.kinds import KINDS, TRAIN
from annotator.settings import *  # noqa: F403

KINDS[TRAIN.key] = replace(TRAIN, handler=f"{__name__}.handle")


def handle(job, progress):
    progress(0.5, f"Attempt {job.attempt}")
    if job.attempt <= 2:
        time.sleep(600)
    return {"summary": "Finished."}
