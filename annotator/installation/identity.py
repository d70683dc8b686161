"""Making sure that every machine of an installation has the same secret key."""

import os

from django.conf import settings
from django.utils.crypto import salted_hmac

from annotator.home import SECRET_KEY_FILE
from annotator.installation.models import Identity
from imaging.errors import InputError


def key_source() -> str:
    variable = "CONTOURLOOP_SECRET_KEY"
    return variable if os.environ.get(variable) else str(settings.HOME / SECRET_KEY_FILE)


def key_fingerprint() -> str:
    return salted_hmac("identity", "", algorithm="sha256").hexdigest()


def check_secret_key() -> None:
    """With another key, one patient would get two pseudonyms, and the link table could not be read."""
    identity, _ = Identity.objects.get_or_create(pk=1, defaults={"key_fingerprint": key_fingerprint()})
    if identity.key_fingerprint != key_fingerprint():
        raise InputError(
            "This database was made with another secret key. Set CONTOURLOOP_SECRET_KEY to that key; "
            "if it was generated, it is in the file secret-key in the first machine's CONTOURLOOP_HOME."
        )
