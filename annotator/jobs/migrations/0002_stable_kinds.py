from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models

KEYS = {
    "annotator.worklist.erasing.erase_files": "deletion",
    "annotator.demo.phantoms.add_phantoms": "phantoms",
    "annotator.diagnosis.measuring.run_measuring": "burden",
    "annotator.diagnosis.suggesting.run_suggesting": "suggestion",
    "annotator.diagnosis.tabulating.run_tabulating": "scan_table",
    "annotator.diagnosis.training.run_training": "classifier",
    "annotator.exports.archives.run_export": "export",
    "annotator.guidance.ranking.rank_project": "ranking",
    "annotator.imports.jobs.check_files": "import_check",
    "annotator.imports.jobs.import_files": "import",
    "annotator.iterations.proposing.propose_all": "proposals",
    "annotator.iterations.training.run_iteration": "iteration",
    "annotator.iterations.transfer.run_import": "model_import",
    "annotator.pacs.retrieving.retrieve": "pacs_retrieval",
    "annotator.pacs.sending.send_results": "pacs_sending",
    "annotator.reports.comparison.job.run_comparison": "comparison",
    "annotator.reports.scoring.score_readings": "scoring",
    "annotator.reports.study.job.run_study": "study",
    "annotator.reports.validation.job.run_report": "report",
    "annotator.review.agreement.measure_project": "agreement",
    "annotator.review.consensus.build_consensus": "consensus",
}


def store_keys(apps: Apps, schema_editor: Any) -> None:
    for handler, key in KEYS.items():
        apps.get_model("jobs", "Job").objects.filter(kind=handler).update(kind=key)
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.RemoveConstraint("job", "one_iteration_at_a_time"),
        migrations.RenameField("job", "handler", "kind"),
        migrations.AlterField("job", "kind", models.CharField(help_text="The key of its JobKind.", max_length=200)),
        migrations.RunPython(store_keys),
        migrations.AddConstraint(
            "job",
            models.UniqueConstraint(
                condition=models.Q(("kind", "iteration"), ("state__in", ["queued", "running"])),
                fields=("project",),
                name="one_iteration_at_a_time",
            ),
        ),
    ]
