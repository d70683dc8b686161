from django.apps.registry import Apps
from django.db import migrations


def forget_engines(apps: Apps, schema_editor: object) -> None:
    """Their files have another layout. All three are derived from the masks, and the next ranking makes them anew."""
    for name in ("Survey", "Lesson", "LearnedEngine"):
        apps.get_model("guidance", name).objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("guidance", "0001_initial")]

    operations = [migrations.RunPython(forget_engines, migrations.RunPython.noop)]
