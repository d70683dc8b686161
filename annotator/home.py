"""The folder in which an installation keeps everything but its secret key."""

from pathlib import Path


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
