"""The folder in which an installation keeps everything but its secret key."""

from contextlib import suppress
from pathlib import Path

ADDRESS_FILE = "address"


def open_home(folder: Path) -> Path:
    """Create the folder if need be, readable by its owner alone."""
    folder = folder.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def database_file(home: Path) -> Path:
    """SQLite would make it readable by everyone on the machine, sessions and all, if the folder was made beforehand."""
    path = home / "contourloop.sqlite3"
    if not path.exists():
        path.touch(mode=0o600)
    return path


def note_address(home: Path, address: str) -> None:
    """For commands that print a link. A full disk is no reason not to serve."""
    with suppress(OSError):
        (home / ADDRESS_FILE).write_text(address)


def served_address(home: Path) -> str:
    """Where `serve` listened last, or else where it would by default."""
    file = home / ADDRESS_FILE
    return (file.read_text() if file.exists() else "") or "http://127.0.0.1:8000"
