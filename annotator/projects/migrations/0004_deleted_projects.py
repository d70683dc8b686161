from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0003_layers_as_rows"),
    ]

    operations = [
        migrations.CreateModel(
            name="DeletedProject",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("erased", models.BooleanField(default=False)),
            ],
        ),
    ]
