"""Saves under load, saves under kills, and pages with many scans: on the team set-up, and on the embedded one."""

import signal
import statistics
import time
from typing import Any

import click
import numpy as np

from benchmarks.harness.installation import Installation
from benchmarks.harness.services import NotInstalled, PostgreSQL, Redis
from benchmarks.harness.waiting import wait_for
from benchmarks.load.killing import kill_at_random
from benchmarks.load.readers import Browser, Reader, masks
from benchmarks.load.sizes import KILLS, LISTED_SCANS, READERS, SAVING_SECONDS
from benchmarks.places import SCRATCH, scratch_folder

REPEATS = 7


def median_ms(browser: Browser, *paths: str, method: str = "GET") -> float:
    """Of fetching the paths one after another."""

    def seconds() -> float:
        started = time.perf_counter()
        for path in paths:
            browser.call(method, path)
        return time.perf_counter() - started

    return round(1000 * statistics.median(seconds() for _ in range(REPEATS)), 1)


def time_pages(lead: Browser, project: int) -> dict[str, Any]:
    """Each page with the API calls that fill it."""
    page, api = f"/projects/{project}/", f"/api/projects/{project}/"
    views = {
        "first_page": "",
        "last_page": "page=last",
        "search": "search=site+99",
        "unassigned": "reader=0&status=new",
    }
    pages = {
        f"worklist_{name}": median_ms(lead, page, f"{api}worklist/?{query}", f"{api}worklist/counts/")
        for name, query in views.items()
    }
    pages["dashboard"] = median_ms(lead, f"{page}dashboard/", f"{api}dashboard/")
    next_ms = median_ms(lead, f"{api}next/", method="POST")
    return {"worklist_ms": max(pages.values()), "pages_ms": pages, "next_scan_ms": next_ms}


def time_saves(lead: Browser, project: int, readers: list[Reader]) -> dict[str, Any]:
    job_id = lead.call("POST", f"/api/projects/{project}/iterations/", {"seconds": 900}).json()["id"]

    def training() -> float:
        job = lead.call("GET", f"/api/jobs/{job_id}/").json()
        if job["state"] not in ("queued", "running"):
            raise RuntimeError(f"The iteration is {job['state']}: {job['message']}")
        return job["progress"] if job["message"].startswith("Training") else 0

    progress = wait_for(training)
    for reader in readers:
        reader.start()
    time.sleep(SAVING_SECONDS)
    if training() <= progress:
        raise RuntimeError("Training made no progress while the readers saved.")
    waits_ms = [1000 * wait for reader in readers for wait in reader.waits]
    p50, p95, worst = np.percentile(waits_ms, [50, 95, 100]).round(1).tolist()
    return {"save_p95_ms": p95, "save_p50_ms": p50, "save_max_ms": worst, "timed_saves": len(waits_ms)}


def count_lost_saves(installation: Installation, readers: list[Reader]) -> dict[str, Any]:
    """At the end the whole installation is killed too, and the database is read by a new process."""
    kill_at_random(installation.server.pid, lambda: sum(len(reader.acknowledged) for reader in readers))
    for reader in readers:
        reader.stopping.set()
    for reader in readers:
        reader.join()
        if reader.failure:
            raise reader.failure
    installation.signal(signal.SIGKILL)
    stored = installation.call("benchmarks.load.inside:saves")
    acknowledged = [save for reader in readers for save in reader.acknowledged.items()]
    return {
        "lost_saves": sum(stored.get(request_id) != digest for request_id, digest in acknowledged),
        "acknowledged_saves": len(acknowledged),
        "saves_sent_again": sum(reader.retries for reader in readers),
    }


def measure_set_up(name: str, **environment: str) -> dict[str, Any]:
    click.echo(f"Measuring the {name} set-up.", err=True)
    with (
        scratch_folder() as folder,
        Installation(folder / "home", **environment) as installation,
        (SCRATCH / f"load-{name}.log").open("w") as log,
    ):
        installation.options["stderr"] = log
        installation.serve()
        seeded = installation.call("benchmarks.load.inside:seed")
        lead = Browser(installation.url, seeded["lead"])
        wait_for(lambda: lead.get(f"{installation.url}/health/").ok)
        pages = time_pages(lead, seeded["large"])
        readers = [Reader(Browser(installation.url, session), scan) for session, scan in seeded["readers"]]
        return time_saves(lead, seeded["busy"], readers) | count_lost_saves(installation, readers) | pages


def measure() -> dict[str, Any]:
    masks()
    try:
        with PostgreSQL() as database, Redis() as broker:
            team = measure_set_up("team", DATABASE_URL=database.url(), CELERY_BROKER_URL=broker.url())
    except NotInstalled as error:
        raise click.ClickException(f"The team set-up needs PostgreSQL and Redis. {error}") from error
    sizes = {"simulated_readers": READERS, "scans": LISTED_SCANS, "kills": KILLS}
    return team | {"embedded": measure_set_up("embedded")} | sizes
