from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("projects", "0004_deleted_projects")]

    operations = [
        migrations.AddField(
            model_name="project",
            name="hide_file_names",
            field=models.BooleanField(default=False, help_text="Give pseudonyms to scans that are not DICOM too."),
        ),
    ]
