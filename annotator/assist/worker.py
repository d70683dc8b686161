"""What the workers behind AI help do besides their tasks."""

import threading
import time
from contextlib import suppress
from importlib import import_module

from django.db import DatabaseError, InterfaceError, connection
from django.utils import timezone

from annotator.assist.models import Heartbeat

BEAT_SECONDS = 3


def start(queue: str) -> None:
    """Load the libraries before the first reader needs them, and show the pages that this worker is alive."""
    loading = threading.Thread(target=import_module, args=["torch"], daemon=True)
    loading.start()
    threading.Thread(target=_beat, args=[queue, loading], daemon=True).start()


def _beat(queue: str, loading: threading.Thread) -> None:
    while True:
        # The database may be restarting; the next beat tries again on a new connection.
        with suppress(DatabaseError, InterfaceError):
            connection.close_if_unusable_or_obsolete()
            Heartbeat(queue=queue, at=timezone.now(), ready=not loading.is_alive()).save()
        time.sleep(BEAT_SECONDS)
