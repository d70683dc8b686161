from annotator.jobs.celery_app import app
from annotator.jobs.running import run_job


@app.task(name="run_job")
def run_job_task(job_id: int) -> None:
    run_job(job_id)
