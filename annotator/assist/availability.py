"""Whether a reader can have AI help, and if not, why."""

from rest_framework import status
from rest_framework.exceptions import APIException

from annotator.annotation.models import Reading
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Worker


class HelpUnavailable(APIException):
    """AI help is allowed but cannot be given now. The message tells the reader why."""

    status_code = status.HTTP_503_SERVICE_UNAVAILABLE


def why_withheld(reading: Reading, layer: str) -> str:
    """Why this layer of the reading gets no AI help; empty if it does."""
    if reading.status != Reading.Status.OPEN:
        return "The scan is finished."
    if layer in reading.ai_layers:
        return ""
    if reading.scan.unassisted:
        return "This scan is drawn unaided, to measure how much time the AI saves."
    if reading.scan.project.readers_per_scan > 1 and not reading.ai_layers:
        return "This is a blinded reading, and a shared proposal would inflate the readers' agreement."
    return "This patient measures the model, so this layer is drawn without it."


def why_down(queue: Queue) -> str:
    """Why the queue's worker cannot answer; empty if it can."""
    ready = Worker.objects.alive().filter(queue=queue).values_list("ready", flat=True)
    if not ready:
        return f"The {queue} worker is not running."
    return "" if any(ready) else f"The {queue} worker is starting."
