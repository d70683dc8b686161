"""Whether a reader can have AI help, and if not, why."""

from rest_framework import status
from rest_framework.exceptions import APIException

from annotator.jobs.kinds import Queue
from annotator.jobs.models import Worker


class HelpUnavailable(APIException):
    """AI help is allowed but cannot be given now. The message tells the reader why."""

    status_code = status.HTTP_503_SERVICE_UNAVAILABLE


def why_down(queue: Queue) -> str:
    """Why the queue's worker cannot answer; empty if it can."""
    ready = Worker.objects.alive().filter(queue=queue).values_list("ready", flat=True)
    if not ready:
        return f"The {queue} worker is not running."
    return "" if any(ready) else f"The {queue} worker is starting."


def why_flat() -> str:
    """Why gestures add on one slice only; empty if they add whole objects."""
    workers = Worker.objects.alive().filter(queue=Queue.INTERACTIVE)
    return max(workers.values_list("limitation", flat=True), default="")
