"""The folder in which an installation keeps everything."""

import secrets
from pathlib import Path

from annotator.durability import writing_once

SECRET_KEY_FILE = "secret-key"


def open_home(folder: Path) -> Path:
    """Create the folder if need be, readable by its owner alone."""
    folder = folder.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(home: Path) -> str:
    """The installation's secret, made on first use."""
    path = home / SECRET_KEY_FILE
    if not path.exists():
        with writing_once(path) as file:
            file.write(secrets.token_urlsafe(50).encode())
    return path.read_text().strip()


def database_file(home: Path) -> Path:
    """SQLite would make it readable by everyone on the machine, sessions and all, if the folder was made beforehand."""
    path = home / "contourloop.sqlite3"
    if not path.exists():
        path.touch(mode=0o600)
    return path
