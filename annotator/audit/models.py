from django.db import models


class Action(models.TextChoices):
    VIEWED = "viewed"
    FETCHED = "fetched"
    CHANGED = "changed"
    EXPORTED = "exported"
    DELETED = "deleted"
    ASKED = "asked"
    FAILED = "failed"
    LOGIN = "login"


class Source(models.TextChoices):
    BROWSER = "browser"
    TOKEN = "token"
    JOB = "job"
    COMMAND = "command"


class Event(models.Model):
    """Something that was done. Events are never changed, and outlive what they name, so they name it by number only."""

    at = models.DateTimeField(auto_now_add=True)
    user = models.ForeignKey("accounts.User", null=True, on_delete=models.PROTECT, related_name="+")
    source = models.CharField(max_length=10, choices=Source, db_default="", help_text="Empty in older events.")
    action = models.CharField(max_length=10, choices=Action)
    text = models.TextField()
    project = models.ForeignKey(
        "projects.Project", null=True, on_delete=models.DO_NOTHING, db_constraint=False, related_name="+"
    )
    scan = models.ForeignKey(
        "scans.Scan", null=True, on_delete=models.DO_NOTHING, db_constraint=False, related_name="+"
    )

    class Meta:
        ordering = ["-pk"]
