"""Writing files so that a power cut cannot take back what the database already refers to."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def flush_to_disk(*paths: Path) -> None:
    """A new file's name is safe only once its folder has been flushed too."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def writing_once(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole, readable by its owner alone. If several processes write it at once, the first wins."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        yield draft
        draft.flush()
        flush_to_disk(Path(draft.name))
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
    flush_to_disk(path.parent)
