"""PostgreSQL and Redis."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import psycopg2
import redis

from benchmarks.harness.installation import free_port
from benchmarks.harness.waiting import wait_for


class NotInstalled(Exception):
    pass


def find_program(name: str) -> str:
    """Debian keeps PostgreSQL's programs off the path."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian)])):
        return found
    raise NotInstalled(f"{name} is not installed.")


class Server(ABC):
    """A context manager. In between, `stop` and `start` make an outage."""

    user: str | None = None

    @abstractmethod
    def command(self) -> list[str]: ...

    @abstractmethod
    def answers(self) -> object: ...

    def __enter__(self) -> Self:
        self.port, self.folder = free_port(), tempfile.mkdtemp(prefix="contourloop-service-")
        if self.user:
            shutil.chown(self.folder, self.user)
        self.options: dict[str, Any] = {
            "cwd": self.folder,
            "user": self.user,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        self.start()
        return self

    def start(self) -> None:
        self.process = subprocess.Popen(self.command(), **self.options)
        wait_for(self.answers, tolerating=Exception)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class PostgreSQL(Server):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def command(self) -> list[str]:
        if not Path(self.folder, "PG_VERSION").exists():
            setup = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
            subprocess.run([find_program("initdb"), *setup, self.folder], check=True, **self.options)
        return [find_program("postgres"), "-D", self.folder, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def url(self, database: str = "postgres") -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def answers(self) -> object:
        psycopg2.connect(self.url()).close()
        return True

    def new_database(self) -> str:
        name = f"contourloop_{uuid.uuid4().hex}"
        with closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    """It saves nothing, so a restart loses every message."""

    def command(self) -> list[str]:
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def answers(self) -> object:
        with redis.Redis.from_url(self.url()) as client:
            return client.ping()
