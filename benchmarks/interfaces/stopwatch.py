"""Timing requests, and counting their queries. They pass through all of Django's middleware, but no socket."""

import statistics
import time
import uuid
from base64 import b64encode
from collections import defaultdict
from typing import Any

from django.db import connection
from django.utils import timezone
from rest_framework.test import APIClient

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.reports.dashboard.behind import Chart
from annotator.scans.models import Scan, Split
from benchmarks.interfaces.routes import endpoint_name, endpoints, path_of
from benchmarks.interfaces.seeding import LEAD, seed
from benchmarks.interfaces.sizes import SIZES, Size
from imaging.layers import LESIONS

ROUNDS = 3
# The scans that a lead acts on at once: this share of the project's.
SELECTED_SHARE = 0.1
PROJECT, SCAN, READING = "api/projects/<project_id>/", "api/scans/<scan_id>/", "api/readings/<reading_id>/"
QUERY_STRINGS = {
    "GET api/scans/*/voxels/": ["?start=0&count=16"],
    "GET api/readings/*/marks/": ["", "?revision=1"],
    "GET api/readings/*/runs/": ["", "?revision=1"],
    "GET api/readings/*/overlay/": [f"?layer={LESIONS}&slice=0"],
    "GET api/projects/*/dashboard/scans/": [f"?chart={chart}" for chart in Chart],
    "GET api/projects/*/review/": ["", "?status=finished"],
    "GET api/projects/*/worklist/": ["", "?status=new", "?search=scan", "?page=last"],
}


class Stopwatch:
    def __init__(self, ids: dict[str, Any]) -> None:
        self.ids = ids
        self.client = APIClient(SERVER_NAME="localhost", raise_request_exception=False)
        self.client.force_login(User.objects.get(username=LEAD))
        self.runs: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def send(self, method: str, route: str, body: object = None) -> None:
        queries = []

        def count(execute: Any, sql: str, *rest: Any) -> Any:
            queries.append(sql)
            return execute(sql, *rest)

        with connection.execute_wrapper(count):
            started = time.perf_counter()
            response = getattr(self.client, method.lower())(path_of(route, self.ids), body, follow=True)
            response.getvalue()  # A download is made as it is read.
            ms = 1000 * (time.perf_counter() - started)
        self.runs[endpoint_name(method, route)].append(
            {"status": response.status_code, "queries": len(queries), "ms": ms}
        )

    def figures(self) -> dict[str, dict[str, Any]]:
        """The median time, and the status and queries of the last run."""
        return {
            name: runs[-1] | {"ms": round(statistics.median(run["ms"] for run in runs), 1)}
            for name, runs in self.runs.items()
        }


def get_everything(watch: Stopwatch) -> None:
    for method, route in endpoints():
        if method == "GET":
            for query in QUERY_STRINGS.get(endpoint_name(method, route), [""]):
                watch.send(method, route + query)


def work_as_reader(watch: Stopwatch) -> None:
    """It leaves the reading open, as it found it."""
    reading, now = Reading.objects.get(pk=watch.ids["reading_id"]), timezone.now()
    edit = {
        "layer": LESIONS,
        "index": 0,
        "marks": b64encode(reading.slices.filter(layer__name=LESIONS)[0].marks).decode(),
    }
    head = reading.head + 1
    watch.send("POST", f"{PROJECT}next/", {})
    watch.send("POST", f"{SCAN}readings/")
    watch.send("POST", f"{READING}seen/", {"based_on": reading.head, "seen": reading.seen})
    watch.send("POST", f"{READING}revisions/", {"based_on": reading.head, "request_id": uuid.uuid4(), "slices": [edit]})
    watch.send("POST", f"{READING}work/", {"span_id": uuid.uuid4(), "started_at": now, "ended_at": timezone.now()})
    watch.send("POST", f"{READING}finish/", {"based_on": head})
    watch.send("POST", f"{READING}comments/", {"text": "Too wide.", "point": [0, 1, 2]})
    # Nobody may approve their own reading, so it is another's for that moment.
    Reading.objects.filter(pk=reading.pk).update(reader=User.objects.latest("pk"))
    watch.send("POST", f"{READING}approve/", {"revision": head})
    Reading.objects.filter(pk=reading.pk).update(reader=reading.reader)
    watch.send("POST", f"{READING}reopen/")


def work_as_lead(watch: Stopwatch, size: Size) -> None:
    """It deletes the scans that it has selected."""
    training = Scan.objects.filter(patient__split=Split.TRAIN).order_by("pk").values_list("pk", flat=True)
    selected = {"scans": list(training[: max(1, round(SELECTED_SHARE * size.scans))])}
    for readers in (2, 1):
        watch.send("PATCH", PROJECT, {"readers_per_scan": readers})
    unread = {"scans": list(training.filter(status=Scan.Status.NEW)[: len(selected["scans"])])}
    watch.send("POST", f"{PROJECT}assignments/", unread | {"readers": [User.objects.latest("pk").pk]})
    watch.send("POST", f"{PROJECT}splits/", selected | {"split": Split.TEST})
    watch.send("POST", f"{PROJECT}deletions/preview/", selected)
    watch.send("POST", f"{PROJECT}deletions/", selected)


def time_requests(size: Size, rounds: int = ROUNDS) -> dict[str, dict[str, Any]]:
    """In an empty installation. The lead's turn comes last, since it changes the project."""
    watch = Stopwatch(seed(size))
    for _ in range(rounds):
        get_everything(watch)
        work_as_reader(watch)
    work_as_lead(watch, size)
    return watch.figures()


def time_named_size(name: str) -> dict[str, dict[str, Any]]:
    return time_requests(SIZES[name])
