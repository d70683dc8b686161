"""The folder in which an installation keeps everything."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def open_home(folder: Path) -> Path:
    """Create the folder if need be, readable by its owner alone."""
    folder = folder.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(home: Path) -> str:
    """The installation's secret, made on first use."""
    path = home / "secret-key"
    if not path.exists():
        # Linking a finished file into place lets several processes start at once and agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text()
