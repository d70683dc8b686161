"""Asking a worker a question through the broker, and waiting for its answer.

A click cannot afford what a job costs: rows flushed to disk behind other writers, and polled for. The broker is the
only other thing that the web server and a worker are sure to share.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import kombu
from kombu.exceptions import OperationalError

from annotator.assist.availability import HelpUnavailable
from annotator.jobs.celery_app import app
from annotator.jobs.kinds import Queue

PATIENCE_SECONDS = 10
POLL_SECONDS = 0.001
# Generous, because the worker compares it with its own clock.
EXPIRES_SECONDS = 120


class Caller(threading.local):
    """Each web thread has one reply queue, so that its next call clears away any answer that came too late."""

    def __init__(self) -> None:
        self.replies = kombu.Queue(f"replies-{uuid.uuid4().hex}", expires=EXPIRES_SECONDS)


caller = Caller()


@contextmanager
def _broker() -> Iterator[kombu.Connection]:
    with app.pool.acquire(block=True) as connection:
        try:
            yield connection.ensure_connection(max_retries=0)
        except (OperationalError, OSError, *connection.connection_errors, *connection.channel_errors) as error:
            connection.collect()
            raise HelpUnavailable("The message broker cannot be reached.") from error


def tell(task: str, queue: Queue, **arguments: Any) -> None:
    with _broker() as connection:
        app.send_task(task, kwargs=arguments, queue=queue, connection=connection, retry=False, expires=EXPIRES_SECONDS)


def ask(task: str, **arguments: Any) -> dict[str, Any]:
    """Run `task` in the interactive worker, and return what it passes to `reply`."""
    call_id = uuid.uuid4().hex
    with _broker() as connection:
        replies = caller.replies.bind(connection.default_channel)
        replies.declare()
        tell(task, Queue.INTERACTIVE, reply_to=[replies.name, call_id], **arguments)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            message = replies.get(no_ack=True, accept=["json"])
            if message is None:
                time.sleep(POLL_SECONDS)
            elif message.properties["correlation_id"] == call_id:
                return message.payload
    raise HelpUnavailable(f"The {Queue.INTERACTIVE} worker did not answer.")


def reply(reply_to: list[str], answer: dict[str, Any]) -> None:
    queue, call_id = reply_to
    with app.producer_or_acquire() as producer:
        producer.publish(answer, exchange="", routing_key=queue, correlation_id=call_id, serializer="json", retry=True)
