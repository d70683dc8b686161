from typing import Any

from django.db import migrations, models


def name_what_was_shown(apps: Any, _: Any) -> None:
    for classifier in apps.get_model("diagnosis", "Classifier").objects.all():
        calls = apps.get_model("diagnosis", "Call").objects.filter(scan__project=classifier.project_id)
        names = sorted(classifier.classes[position] for position in classifier.positive)
        calls.exclude(shown_risk=None).update(shown_positive=names)
    # Deleting a patient deletes the classifier, and leaves the calls.
    for listed in apps.get_model("diagnosis", "ClassList").objects.all():
        calls = apps.get_model("diagnosis", "Call").objects.filter(scan__project=listed.project_id, shown_positive=[])
        names = sorted(each["name"] for each in listed.classes if each["positive"] and each["learned"])
        calls.exclude(shown_risk=None).update(shown_positive=names)


class Migration(migrations.Migration):
    dependencies = [("diagnosis", "0002_burden_by_layer")]

    operations = [
        migrations.RemoveField(model_name="suggestion", name="risk"),
        migrations.AlterField(
            model_name="classifier",
            name="positive",
            field=models.JSONField(
                help_text="The positions of those that made up the risk when the AUCs were measured."
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="shown_positive",
            field=models.JSONField(default=list, help_text="The names of the classes that made up that risk, sorted."),
        ),
        migrations.RunPython(name_what_was_shown),
    ]
