"""Keeping child processes running, and stopping them together."""

import logging
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

logger = logging.getLogger(__name__)

TICK_SECONDS = 2
GRACE_SECONDS = 3


def supervise(commands: dict[str, Sequence[str]], *, tick: Callable[[], None], keep_open: Sequence[int] = ()) -> None:
    """Run the commands, restarting any that ends and calling `tick` regularly, until asked to stop."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    children = {name: subprocess.Popen(command, pass_fds=keep_open) for name, command in commands.items()}
    try:
        while not stopping.wait(TICK_SECONDS):
            for name, child in children.items():
                if child.poll() is not None:
                    logger.warning("The %s stopped with status %s; starting it again.", name, child.returncode)
                    children[name] = subprocess.Popen(commands[name], pass_fds=keep_open)
            tick()
    finally:
        stop(list(children.values()))


def stop(children: Sequence[subprocess.Popen]) -> None:
    """Whatever is still busy after a moment is killed; recovery runs its job again at the next start."""
    for child in children:
        child.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(0, deadline - time.monotonic()))
        child.kill()
        child.wait()
