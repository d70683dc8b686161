"""The jobs of this app. Those that a reader waits for stay out of the training queue."""

from annotator.jobs.kinds import JobKind, Queue

CLASSIFY = JobKind("Classifier", "annotator.diagnosis.training.run_training", Queue.TRAINING)
TABULATE = JobKind("Scan table", "annotator.diagnosis.tabulating.run_tabulating", Queue.TRAINING)
SUGGEST = JobKind("Suggestion", "annotator.diagnosis.suggesting.run_suggesting", Queue.ADAPTATION)
MEASURE = JobKind("Burden", "annotator.diagnosis.measuring.run_measuring", Queue.ADAPTATION)
