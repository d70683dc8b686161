"""Writing to the audit log. Services call `audit` in the transaction of their change."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from django.core.cache import cache
from django.db.models import Model

from annotator.audit.models import Action, Event, Source


@dataclass
class Actor:
    """Whom events are put down to. `who` is asked late, since a request's user is known only inside its view."""

    who: Callable[[], tuple[int | None, Source]]
    audited: bool = False


REPEAT_SECONDS = 600
CURRENT: ContextVar[Actor | None] = ContextVar("actor", default=None)


@contextmanager
def acting(who: Callable[[], tuple[int | None, Source]]) -> Iterator[Actor]:
    """Every request and every job runs within it. Whatever runs outside is a command."""
    actor = Actor(who)
    before = CURRENT.set(actor)
    try:
        yield actor
    finally:
        CURRENT.reset(before)


@contextmanager
def automatically() -> Iterator[None]:
    """For what nobody asked for, even if it comes up in someone's request or command."""
    with acting(lambda: (None, Source.JOB)):
        yield


def audit(
    action: Action,
    text: str | Mapping[int, str],
    *,
    project: Model | None = None,
    scan: Any = None,
    scans: Iterable[int] | None = None,
    by: Model | None = None,
) -> None:
    """Record what was done, to which thing, and from what to what.

    `text` is kept for good, so it holds no name of a patient, scan or file, and nothing typed about a patient.
    Give a `scan`, or a `project` and the numbers of its `scans`, each of which gets the event, or its own `text`.
    `by` is only for someone who is not logged in.
    """
    actor = CURRENT.get()
    user_id, source = actor.who() if actor else (None, Source.COMMAND)
    Event.objects.bulk_create(
        Event(
            user_id=by.pk if by else user_id,
            source=source,
            action=action,
            text=text if isinstance(text, str) else text[scan_id],
            project_id=project.pk if project else scan and scan.project_id,
            scan_id=scan_id,
        )
        for scan_id in ([scan and scan.pk] if scans is None else scans)
    )
    nothing_to_audit()


def nothing_to_audit() -> None:
    """Say that a request for a change made none, so that it is not taken for one that escaped the log."""
    if actor := CURRENT.get():
        actor.audited = True


def repeated(*what: object) -> bool:
    """Whether the same person did the same within ten minutes, so that it needs no event. It makes no query."""
    actor = CURRENT.get()
    nothing_to_audit()
    return not cache.add(":".join(map(str, ("audit", *(actor.who() if actor else ()), *what))), True, REPEAT_SECONDS)


def forget_repeats() -> None:
    """After a failure, which may have rolled back the event that a repeat relies on."""
    cache.clear()
