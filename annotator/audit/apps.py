from typing import Any

from django.apps import AppConfig
from django.contrib.auth import get_user_model
from django.contrib.auth.signals import user_logged_in, user_login_failed


def record_login(user: Any, **_: Any) -> None:
    from annotator.audit.models import Action, Event

    Event.objects.create(user=user, action=Action.LOGIN, text="Logged in")


def record_failure(credentials: dict[str, Any], request: Any = None, **_: Any) -> None:
    """Only for names that exist, since people type their password into the wrong field."""
    from annotator.audit.models import Action, Event

    user = get_user_model()._default_manager.filter(username=credentials.get("username")).first()
    if user and not getattr(request, "axes_locked_out", False):
        Event.objects.create(user=user, action=Action.LOGIN, text="A login failed")


class AuditConfig(AppConfig):
    name = "annotator.audit"

    def ready(self) -> None:
        user_logged_in.connect(record_login)
        user_login_failed.connect(record_failure)
