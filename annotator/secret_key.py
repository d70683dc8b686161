"""The generated secret key, which is kept apart from the database whose link table it opens.

It lies in the user's configuration folder under its own fingerprint, and the home folder has a note of where. So homes
may be moved and copied, and no key overwrites another. A key in the home folder itself comes first: that is where
version 0.1 kept it, where one is put for a restore, and where it stays if there is no lasting place outside.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from django.utils.crypto import salted_hmac

from annotator.durability import flush_to_disk, writing_once
from imaging.errors import InputError

IN_HOME, NOTE = "secret-key", "secret-key-location"
CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io")


def fingerprint_of(key: str) -> str:
    return salted_hmac("identity", "", secret=key, algorithm="sha256").hexdigest()


def own_key_file(fingerprint: str) -> Path | None:
    """Where this user would keep that key. None if they have no folder of their own."""
    config, user = Path(os.environ.get("XDG_CONFIG_HOME", "")), Path(os.path.expanduser("~"))  # noqa: PTH111
    if not config.is_absolute():
        if not (user.is_absolute() and user != user.parent and os.access(user, os.X_OK)):
            return None
        config = user / ".config"
    return config / "contourloop" / "keys" / fingerprint


def key_file(home: Path) -> Path:
    """The file that holds the installation's key, which is made on first use."""
    if (home / IN_HOME).exists():
        return home / IN_HOME
    if not (home / NOTE).exists():
        key = secrets.token_urlsafe(50)
        outside = _keep_outside(key, home)
        with writing_once(home / (NOTE if outside else IN_HOME)) as file:
            file.write(os.fsencode(outside or key))
        return key_file(home)
    noted = Path((home / NOTE).read_text().strip())
    for path in filter(None, (own_key_file(noted.name), noted)):
        with suppress(OSError, ValueError):
            if fingerprint_of(path.read_text().strip()) == noted.name:
                return path
    raise InputError(
        f"The secret key of {home} cannot be read from {noted}. Run this as the user who made the installation, or "
        f"copy that file to {home / IN_HOME}. If the key is lost, delete {home / NOTE}, make a backup, and restore "
        "it with --lost-key."
    )


def read_key(home: Path) -> str:
    try:
        return key_file(home).read_text().strip()
    except FileNotFoundError:  # Another process has just moved it.
        return key_file(home).read_text().strip()


def move_key_out(home: Path, key: str) -> Path | None:
    """Where it went, if it was in the home folder and could leave. At every moment a whole copy can be found."""
    with suppress(OSError):
        if (home / IN_HOME).read_text().strip() == key and (outside := _keep_outside(key, home)):
            draft = home / f"{NOTE}.{os.getpid()}"
            try:
                draft.write_bytes(os.fsencode(outside))
                flush_to_disk(draft)
                draft.replace(home / NOTE)
            finally:
                draft.unlink(missing_ok=True)
            flush_to_disk(home)
            (home / IN_HOME).unlink()
            return outside
    return None


def _keep_outside(key: str, home: Path) -> Path | None:
    path = own_key_file(fingerprint_of(key))
    # What root put in its own folder, the home's owner could not read.
    if path is None or home.stat().st_uid != os.getuid():
        return None
    with suppress(OSError):
        if _is_lost_with_container(path, home):
            return None
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with writing_once(path) as file:
            file.write(key.encode())
        flush_to_disk(*path.parents[1:4])
        return path if path.read_text().strip() == key else None
    return None


def _is_lost_with_container(path: Path, home: Path) -> bool:
    """Whether the home folder is on a volume and `path` is not, so that a new container would lack the key."""
    if not any(Path(mark).exists() for mark in CONTAINER_MARKS):
        return False
    nearest = next(folder for folder in path.parents if folder.exists())
    return nearest.stat().st_dev == Path("/").stat().st_dev != home.stat().st_dev
