import time
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


def wait_for(
    condition: Callable[[], Value | None], seconds: float = 120, tolerating: type[Exception] | tuple = ()
) -> Value:
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except tolerating:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.1)
