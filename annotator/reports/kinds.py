"""The jobs of this app."""

from annotator.jobs.kinds import JobKind, Queue

SCORE = JobKind("Scoring", "annotator.reports.scoring.score_readings", Queue.PROPOSALS)
