"""A job for a real worker, which hangs on its first two attempts."""

import time


def handle(job, progress):
    progress(0.5, f"Attempt {job.attempt}")
    if job.attempt <= 2:
        time.sleep(600)
    return {"summary": "Finished."}
