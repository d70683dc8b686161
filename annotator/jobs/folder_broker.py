"""Kombu's filesystem transport, with messages that appear whole.

Kombu creates a message's file and then fills it, while consumers take files without locking them, so a quick consumer
can read an empty one and stop. It also moves each message it takes through the system's temporary folder.
"""

import os
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4()}"
        draft.write_text(dumps(payload))
        draft.rename(f"{draft}.{queue}.msg")

    def _get(self, queue: str) -> dict[str, Any]:  # type: ignore[override]
        for name in sorted(os.listdir(self.data_folder_in)):  # noqa: PTH208 - this runs every few milliseconds
            if name.partition(".")[2] == f"{queue}.msg":
                message = Path(self.data_folder_in, name)
                try:
                    payload = message.read_text()
                    message.unlink()  # Of several consumers, only one can succeed.
                    return loads(payload)
                except (FileNotFoundError, ValueError):  # Taken by another, or cut short by a power failure.
                    message.unlink(missing_ok=True)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
