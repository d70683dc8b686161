"""The job of this app."""

from annotator.jobs.kinds import JobKind, Queue

RANK = JobKind("Ranking", "annotator.guidance.ranking.rank_project", Queue.PROPOSALS)
