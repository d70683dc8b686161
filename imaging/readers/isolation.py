"""Running native decoders where a crash or a hang costs only the scan being read.

The children are forked: a fresh interpreter would take longer to start than a scan takes to decode, and a Celery
worker may not use multiprocessing.
"""

import faulthandler
import json
import mmap
import os
import signal
from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from imaging.errors import InputError

TIME_LIMIT_S = 600
MAX_CHILDREN = 4


def shared_array(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that a child can fill in for its parent."""
    return np.frombuffer(mmap.mmap(-1, prod(shape) * np.dtype(dtype).itemsize), dtype=dtype).reshape(shape)


def shares(count: int) -> list[range]:
    """`count` items dealt out in runs, one to a core."""
    size = -(-count // min(os.cpu_count() or 1, MAX_CHILDREN))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def isolated(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    """Run each task in a process of its own, all at once, and return their results, which must suit JSON."""
    children = [_start(task) for task in tasks]
    answers = [_collect(*child) for child in children]
    for answer in answers:
        if "error" in answer:
            raise InputError(answer["error"])
    return [answer["result"] for answer in answers]


def _start(task: Callable[[], Any]) -> tuple[int, int]:
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        _run(task, writing)
    os.close(writing)
    return pid, reading


def _run(task: Callable[[], Any], pipe: int) -> NoReturn:
    try:
        # Decoders print file names, which must not reach a log.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        faulthandler.disable()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(TIME_LIMIT_S)
        try:
            answer = {"result": task()}
        except InputError as error:
            answer = {"error": str(error)}
        except Exception:
            answer = {"error": "Its image data is damaged or cut short."}
        with os.fdopen(pipe, "w") as stream:
            json.dump(answer, stream)
        os._exit(0)
    finally:
        os._exit(1)


def _collect(pid: int, pipe: int) -> dict[str, Any]:
    with os.fdopen(pipe) as stream:
        text = stream.read()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status == -signal.SIGALRM:
        return {"error": f"Decoding it did not finish within {TIME_LIMIT_S} seconds."}
    return json.loads(text) if status == 0 else {"error": "The decoder crashed on its image data."}
