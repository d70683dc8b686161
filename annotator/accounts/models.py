from django.contrib.auth.models import AbstractUser
from django.db import models

# The session key of a visitor who has opened an invitation.
INVITED = "invited"


class User(AbstractUser):
    """A person with a login. Superusers are the installation's administrators."""

    oidc_issuer = models.TextField(blank=True, help_text="The OpenID provider that knows them.")
    oidc_subject = models.CharField(max_length=255, blank=True, help_text="Who they are to the OpenID provider.")
