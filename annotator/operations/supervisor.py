"""Keeping child processes running, and stopping them together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

logger = logging.getLogger(__name__)

TICK_SECONDS = 2
GRACE_SECONDS = 3


def start(arguments: Sequence[str], keep_open: Sequence[int]) -> subprocess.Popen:
    """In a process group of its own, so that Ctrl+C reaches only the supervisor, and what it starts dies with it."""
    command = [sys.executable, "-P", "-m", "annotator.operations.tethered", *arguments]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pass_fds=keep_open, process_group=0
    )


def kill(child: subprocess.Popen) -> None:
    with suppress(ProcessLookupError, PermissionError), child:
        os.killpg(child.pid, signal.SIGKILL)


def stop(children: Sequence[subprocess.Popen]) -> None:
    """Whatever is still busy after a moment is killed."""
    for child in children:
        child.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(0, deadline - time.monotonic()))
        kill(child)


def supervise(
    modules: dict[str, Sequence[str]], *, tick: Callable[[], None], keep_open: Sequence[int] = ()
) -> list[int]:
    """Run Python modules with their arguments, restarting any that ends and calling `tick`, until asked to stop.

    Returns the process ids of those it stopped.
    """
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    children = {name: start(arguments, keep_open) for name, arguments in modules.items()}
    try:
        while not stopping.wait(TICK_SECONDS):
            for name, child in children.items():
                if child.poll() is not None:
                    logger.warning("The %s stopped with status %s; starting it again.", name, child.returncode)
                    kill(child)
                    children[name] = start(modules[name], keep_open)
            tick()
    finally:
        stop(list(children.values()))
    return [child.pid for child in children.values()]
