from django.db import migrations, models

from annotator.migrating import layer_name_to_row


class Migration(migrations.Migration):
    dependencies = [("assist", "0001_initial"), ("projects", "0003_layers_as_rows")]

    operations = [
        migrations.RemoveConstraint("advice", "one_advice_per_layer"),
        *layer_name_to_row("assist", "advice", "reading__scan__project"),
        migrations.AddConstraint(
            "advice", models.UniqueConstraint(fields=("reading", "layer"), name="one_advice_per_layer")
        ),
        migrations.AddField(
            "advice",
            "layers_revision",
            models.PositiveIntegerField(default=0, help_text="The project's, when `content` was worked out."),
        ),
    ]
