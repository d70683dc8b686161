"""The jobs of this app."""

from annotator.jobs.kinds import JobKind, Queue

SCORE = JobKind("Scoring", "annotator.reports.scoring.score_readings", Queue.PROPOSALS)
REPORT = JobKind("Report", "annotator.reports.validation.job.run_report", Queue.TRAINING)
STUDY = JobKind("Simulated study", "annotator.reports.study.job.run_study", Queue.TRAINING)
COMPARE = JobKind("Comparison", "annotator.reports.comparison.job.run_comparison", Queue.TRAINING)
