"""Timing an action, and showing figures as they come."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


def timed(action: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    """The seconds it took, and what it returned."""
    started = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - started, result


def shown(figures: dict[str, Any]) -> dict[str, Any]:
    """Print them on stderr, so that a later failure loses none of them."""
    print(json.dumps(figures), file=sys.stderr, flush=True)
    return figures
