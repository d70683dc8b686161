from typing import NamedTuple


class ConsensusMethod(NamedTuple):
    title: str
    min_readers: int


# With two readers, STAPLE has nothing by which to tell who is the more reliable.
CONSENSUS_METHODS = {"majority": ConsensusMethod("Majority", 2), "staple": ConsensusMethod("STAPLE", 3)}
