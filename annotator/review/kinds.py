from typing import NamedTuple

from annotator.jobs.kinds import JobKind, Queue

MEASURE_AGREEMENT = JobKind("Agreement", "annotator.review.agreement.measure_project", Queue.IMPORTS)
BUILD_CONSENSUS = JobKind("Consensus", "annotator.review.consensus.build_consensus", Queue.IMPORTS)


class ConsensusMethod(NamedTuple):
    title: str
    min_readers: int


# With two readers, STAPLE has nothing by which to tell who is the more reliable.
CONSENSUS_METHODS = {"majority": ConsensusMethod("Majority", 2), "staple": ConsensusMethod("STAPLE", 3)}
