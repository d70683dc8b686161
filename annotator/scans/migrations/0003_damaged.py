from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scans", "0002_priority")]

    operations = [
        migrations.AddField(
            model_name="scan",
            name="damaged",
            field=models.BooleanField(default=False, help_text="Its stored files failed their last verification."),
        ),
    ]
