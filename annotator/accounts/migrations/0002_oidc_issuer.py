from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models

from annotator.migrating import convert_rows


def note_the_present_provider(apps: Apps) -> None:
    """Its issuer is not known before a login, so its token address stands in."""
    accounts = apps.get_model("accounts", "User").objects.exclude(oidc_subject="")
    accounts.update(oidc_issuer=getattr(settings, "OIDC_OP_TOKEN_ENDPOINT", ""))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="user",
            name="oidc_issuer",
            field=models.TextField(blank=True, help_text="The OpenID provider that knows them."),
        ),
        convert_rows(note_the_present_provider),
    ]
