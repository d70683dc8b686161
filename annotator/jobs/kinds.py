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
    REPORTS = "reports"
    TRAINING = "training"


@dataclass(frozen=True)
class JobKind:
    """Rows store the `key`, so it never changes.

    `handler` is the dotted path of a `(job, progress) -> result` function that is safe to run twice. Naming it by path
    keeps torch and the decoders out of the web process, and lets any app ask for any job.
    """

    key: str
    title: str
    handler: str
    queue: Queue


MEASURE = JobKind("burden", "Burden", "annotator.diagnosis.measuring.run_measuring", Queue.ADAPTATION)
SUGGEST = JobKind("suggestion", "Suggestion", "annotator.diagnosis.suggesting.run_suggesting", Queue.ADAPTATION)
EXPORT = JobKind("export", "Export", "annotator.exports.archives.run_export", Queue.EXPORTS)
SEND = JobKind("pacs_sending", "To PACS", "annotator.pacs.sending.send_results", Queue.EXPORTS)
BUILD_CONSENSUS = JobKind("consensus", "Consensus", "annotator.review.consensus.build_consensus", Queue.IMPORTS)
CHECK = JobKind("import_check", "Checking files", "annotator.imports.jobs.check_files", Queue.IMPORTS)
ERASE_FILES = JobKind("deletion", "Deletion", "annotator.administration.erasing.erase_files", Queue.IMPORTS)
IMPORT = JobKind("import", "Import", "annotator.imports.jobs.import_files", Queue.IMPORTS)
MEASURE_AGREEMENT = JobKind("agreement", "Agreement", "annotator.review.agreement.measure_project", Queue.IMPORTS)
PHANTOMS = JobKind("phantoms", "Phantoms", "annotator.demo.phantoms.add_phantoms", Queue.IMPORTS)
RETRIEVE = JobKind("pacs_retrieval", "From PACS", "annotator.pacs.retrieving.retrieve", Queue.IMPORTS)
PROPOSE = JobKind("proposals", "Proposals", "annotator.iterations.proposing.propose_all", Queue.PROPOSALS)
RANK = JobKind("ranking", "Ranking", "annotator.guidance.ranking.rank_project", Queue.PROPOSALS)
SCORE = JobKind("scoring", "Scoring", "annotator.reports.scoring.score_readings", Queue.PROPOSALS)
CLASSIFY = JobKind("classifier", "Classifier", "annotator.diagnosis.training.run_training", Queue.REPORTS)
COMPARE = JobKind("comparison", "Comparison", "annotator.reports.comparison.job.run_comparison", Queue.TRAINING)
IMPORT_MODEL = JobKind("model_import", "Model import", "annotator.iterations.transfer.run_import", Queue.TRAINING)
REPORT = JobKind("report", "Report", "annotator.reports.validation.job.run_report", Queue.REPORTS)
STUDY = JobKind("study", "Simulated study", "annotator.reports.study.job.run_study", Queue.REPORTS)
TABULATE = JobKind("scan_table", "Scan table", "annotator.diagnosis.tabulating.run_tabulating", Queue.REPORTS)
TRAIN = JobKind("iteration", "Iteration", "annotator.guidance.iterating.run_guided_iteration", Queue.TRAINING)
VALIDATE = JobKind("validation", "Validation", "annotator.iterations.validation.validate_in_use", Queue.PROPOSALS)

# These read the voxels of many scans, and go on without any that are damaged.
OVER_MANY_SCANS = (EXPORT, RANK, CLASSIFY, COMPARE, IMPORT_MODEL, REPORT, TABULATE, TRAIN, VALIDATE)
WITHOUT_DAMAGED_SCANS = "annotator.scans.damage.without_damaged_scans"

KINDS = {kind.key: kind for kind in list(globals().values()) if isinstance(kind, JobKind)}
