"""Where a reader may have AI help."""

from annotator.annotation.models import Reading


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
