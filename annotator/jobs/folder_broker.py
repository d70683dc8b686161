"""Kombu's filesystem transport, with messages that appear whole.

Kombu creates a message's file and then fills it, while consumers take files without locking them, so a quick consumer
can read an empty one and stop.
"""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:
        draft = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4()}"
        draft.write_text(dumps(payload))
        draft.rename(f"{draft}.{queue}.msg")


class Transport(filesystem.Transport):
    Channel = Channel
