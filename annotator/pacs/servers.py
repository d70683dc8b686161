"""Adding, changing and removing a PACS."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from annotator.audit.changes import changes_between
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.pacs.models import Server
from annotator.projects.models import Project


def settings_of(server: Server) -> dict[str, object]:
    """All but the secret."""
    return {
        "name": server.name,
        "address": server.url,
        "user": server.username,
        "token address": server.token_url,
        "scope": server.scope,
        "timeout": f"{server.timeout_seconds} s",
        "projects": ", ".join(sorted(project.name for project in server.projects.all())),
    }


@transaction.atomic
def save_server(server: Server, *, projects: Sequence[Project], **fields: Any) -> Server:
    before, secret = settings_of(server) if server.pk else None, server.secret
    for name, value in fields.items():
        setattr(server, name, value)
    server.save()
    server.projects.set(projects)
    after = settings_of(server)
    if before is None:
        audit(Action.CHANGED, f"Added the PACS {server.name}, at {server.url}, for {after['projects'] or 'no project'}")
        return server
    if changed := changes_between(before, after):
        audit(Action.CHANGED, f"Changed the PACS {before['name']}: {changed}")
    if server.secret != secret:
        audit(Action.CHANGED, f"{'Set' if server.secret else 'Removed'} the secret of the PACS {server.name}")
    nothing_to_audit()
    return server


@transaction.atomic
def remove_server(server: Server) -> None:
    audit(Action.DELETED, f"Removed the PACS {server.name}, at {server.url}")
    server.delete()
