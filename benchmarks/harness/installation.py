"""ContourLoop as a user runs it: real commands and a real server, in a home of their own."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from annotator.secret_key import read_key
from benchmarks.places import ROOT

CALL = """
import json, pkgutil, sys
from annotator.command_line import open_installation
open_installation()
print(json.dumps(pkgutil.resolve_name(sys.argv[1])(*sys.argv[2:])))
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Installation:
    def __init__(
        self, home: Path, command: Sequence[str | Path] = (sys.executable, "-m", "annotator.cli"), **environment: Any
    ) -> None:
        self.home, self.command, self.port = home, list(command), free_port()
        self.server: Any = None
        self.url = f"http://127.0.0.1:{self.port}"
        own = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "CELERY_BROKER_URL")
        inherited = {name: value for name, value in os.environ.items() if name not in own}
        self.environment = (
            inherited | {"CONTOURLOOP_HOME": str(home), "XDG_CONFIG_HOME": f"{home}-config"} | environment
        )
        self.options: dict[str, Any] = {"env": self.environment, "cwd": home.parent, "text": True}

    def secret_key(self) -> str:
        """The one that it generated."""
        return read_key(self.home)

    def run(self, *arguments: object, check: bool = True, timeout: float | None = None) -> subprocess.CompletedProcess:
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=timeout, **self.options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def call(self, function: str, *arguments: str) -> Any:
        """What `module:function` returns, as JSON, in a new process that has this installation's database open."""
        command = [sys.executable, "-c", CALL, function, *arguments]
        options: dict[str, Any] = self.options | {"cwd": ROOT}
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout)

    def serve(self) -> None:
        """Start the server and the workers. Requests made from now on are answered."""
        command = [*self.command, "serve", "--port", str(self.port)]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **self.options)
        assert self.url in self.server.stdout.readline()

    def first_account_url(self) -> str:
        return self.server.stdout.readline().split()[-1]

    def signal(self, number: int = signal.SIGKILL) -> int:
        """Signal every process of the server, as a terminal or a power cut would, and wait for the first."""
        with suppress(ProcessLookupError):
            os.killpg(self.server.pid, number)
        self.server.stdout.close()
        return self.server.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.server:
            self.signal()
