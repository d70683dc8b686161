"""Where benchmarks find their data, keep their files and install their peers."""

import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("CONTOURLOOP_DATA", ROOT.parent / "shared" / "data"))
SCRATCH = ROOT / ".bench"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        yield Path(folder)


def peer_python(name: str, requirements: Sequence[str], without_dependencies: Sequence[str] = ()) -> Path:
    """The interpreter of a peer's own environment, which is created on first use."""
    folder = SCRATCH / "peers" / name
    python = folder / "bin" / "python"
    installed = folder / "requirements.txt"
    wanted = "\n".join([*requirements, *without_dependencies])
    if not installed.exists() or installed.read_text() != wanted:
        venv.create(folder, with_pip=True)
        install = [str(python), "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*install, *requirements], check=True, stdout=sys.stderr)
        if without_dependencies:
            subprocess.run([*install, "--no-deps", *without_dependencies], check=True, stdout=sys.stderr)
        installed.write_text(wanted)
    return python
