"""Killing a running installation's processes with SIGKILL, while readers save."""

import random
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from benchmarks.harness.waiting import wait_for
from benchmarks.load.sizes import KILLS

SAVES_BETWEEN_KILLS = 5
WORKER = "annotator.operations.worker_process"


def living(supervisor: psutil.Process, kind: str) -> list[psutil.Process]:
    def running(parent: psutil.Process, word: str) -> list[psutil.Process]:
        return [child for child in parent.children() if child.status() != "zombie" and word in child.cmdline()]

    with suppress(psutil.NoSuchProcess):
        servers = running(supervisor, "gunicorn")
        processes = [process for server in servers for process in running(server, "gunicorn")]
        return {"web server": servers, "web process": processes, "worker": running(supervisor, WORKER)}[kind]
    return []


def kill_once(supervisor: psutil.Process, kind: str, rng: random.Random, acknowledged: Callable[[], int]) -> None:
    """Then wait for saves to flow again, so that the next kill too falls among them."""
    time.sleep(rng.uniform(0, 0.05))
    rng.choice(wait_for(lambda: living(supervisor, kind))).kill()
    before = acknowledged()
    wait_for(lambda: acknowledged() >= before + SAVES_BETWEEN_KILLS)


def kill_at_random(supervisor_pid: int, acknowledged: Callable[[], int]) -> None:
    rng = random.Random(0)
    kinds = [kind for kind, count in KILLS.items() for _ in range(count)]
    rng.shuffle(kinds)
    for kind in kinds:
        kill_once(psutil.Process(supervisor_pid), kind, rng, acknowledged)
