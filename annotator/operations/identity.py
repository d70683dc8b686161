"""Making sure that every machine of an installation has the same secret key."""

from django.utils.crypto import salted_hmac

from annotator.operations.models import Identity
from imaging.errors import InputError


def check_secret_key() -> None:
    """With another key, one patient would get two pseudonyms, and the link table could not be read."""
    fingerprint = salted_hmac("identity", "", algorithm="sha256").hexdigest()
    identity, _ = Identity.objects.get_or_create(pk=1, defaults={"key_fingerprint": fingerprint})
    if identity.key_fingerprint != fingerprint:
        raise InputError(
            "This database was made with another secret key. Set CONTOURLOOP_SECRET_KEY to that key; "
            "if it was generated, it is in the file secret-key in the first machine's CONTOURLOOP_HOME."
        )
