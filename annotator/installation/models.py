from django.db import models


class Identity(models.Model):
    """The one row that says which secret key this database was made with."""

    key_fingerprint = models.CharField(max_length=64)
