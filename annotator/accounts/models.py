from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.crypto import salted_hmac

# The session key of a visitor who has opened an invitation.
INVITED = "invited"


class User(AbstractUser):
    """A person with a login. Superusers are the installation's administrators."""

    oidc_issuer = models.TextField(blank=True, help_text="The OpenID provider that knows them.")
    oidc_subject = models.CharField(max_length=255, blank=True, help_text="Who they are to the OpenID provider.")
    access_ended_at = models.DateTimeField(null=True, help_text="Sessions and links from before this no longer work.")

    def get_session_auth_hash(self) -> str:
        of_password = super().get_session_auth_hash()
        if self.access_ended_at is None:
            return of_password
        return salted_hmac(
            "session", f"{of_password}{self.access_ended_at.timestamp()}", algorithm="sha256"
        ).hexdigest()
