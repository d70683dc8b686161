from django.db import migrations, models

from annotator.migrating import layer_name_to_row


class Migration(migrations.Migration):
    dependencies = [("review", "0001_initial"), ("projects", "0003_layers_as_rows")]

    operations = [
        # The annotation app takes the table over.
        migrations.SeparateDatabaseAndState(
            [migrations.AlterModelTable("decision", "annotation_decision")], [migrations.DeleteModel("decision")]
        ),
        migrations.RemoveConstraint("agreement", "unique_agreement"),
        *layer_name_to_row("review", "agreement", "first__scan__project"),
        migrations.AddConstraint(
            "agreement", models.UniqueConstraint(fields=("first", "second", "layer"), name="unique_agreement")
        ),
    ]
