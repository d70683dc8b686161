from annotator.jobs.kinds import JobKind, Queue

MEASURE_AGREEMENT = JobKind("Agreement", "annotator.review.agreement.measure_project", Queue.IMPORTS)
BUILD_CONSENSUS = JobKind("Consensus", "annotator.review.consensus.build_consensus", Queue.IMPORTS)
