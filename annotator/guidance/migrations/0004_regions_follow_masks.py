from django.apps.registry import Apps
from annotator.migrating import convert_rows
from django.db import migrations, models


def keep_skipped(apps: Apps) -> None:
    apps.get_model("guidance", "Region").objects.filter(outcome="skipped").update(skipped=True)


class Migration(migrations.Migration):
    dependencies = [
        ("guidance", "0003_by_layer"),
    ]

    operations = [
        migrations.AddField(
            model_name="region",
            name="skipped",
            field=models.BooleanField(default=False, help_text="A reader passed over it. See outcomes.py."),
        ),
        convert_rows(keep_skipped),
        migrations.RemoveField(model_name="region", name="outcome"),
    ]
