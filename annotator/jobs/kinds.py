"""The sorts of job, and the queue each waits in."""

from dataclasses import dataclass
from enum import StrEnum


class Queue(StrEnum):
    """Each queue has workers of its own, so that short work never waits behind long work."""

    INTERACTIVE = "interactive"
    ADAPTATION = "adaptation"
    IMPORTS = "imports"
    EXPORTS = "exports"
    PROPOSALS = "proposals"
    TRAINING = "training"


@dataclass(frozen=True)
class JobKind:
    """`handler` is the dotted path of a `(job, progress) -> result` function that is safe to run twice.

    Naming it by path keeps torch and the decoders out of the web process.
    """

    title: str
    handler: str
    queue: Queue


PROPOSE = JobKind("Proposals", "annotator.iterations.proposing.propose_all", Queue.PROPOSALS)
TRAIN = JobKind("Iteration", "annotator.iterations.training.run_iteration", Queue.TRAINING)
