from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scans", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="scan",
            name="priority",
            field=models.FloatField(help_text="New scans with more are read sooner. Ranking sets it.", null=True),
        ),
        migrations.AddField(
            model_name="scan",
            name="priority_reason",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
