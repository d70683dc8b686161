"""Where a reader may have AI help."""

from annotator.annotation.models import Reading
from annotator.scans.models import Scan
from imaging.layers import Layer


def ai_layers_of(scan: Scan) -> list[Layer]:
    blinded = scan.project.readers_per_scan > 1
    return [] if blinded and not scan.project.share_proposal_when_blinded else scan.ai_layers


def why_withheld(reading: Reading, layer: Layer) -> str:
    """Why this layer of the reading gets no AI help; empty if it does."""
    if reading.status != Reading.Status.OPEN:
        return "The scan is finished."
    if layer.id in reading.ai_layer_ids:
        return ""
    if reading.scan.unassisted:
        return "This scan is drawn unaided, to measure how much time the AI saves."
    if reading.scan.project.readers_per_scan > 1 and not reading.ai_layer_ids:
        return "This is a blinded reading, and a shared proposal would inflate the readers' agreement."
    return "This patient measures the model, so this layer is drawn without it."
