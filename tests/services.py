"""PostgreSQL, Redis and an S3 server, each started afresh on loopback.

`python -m tests.services COMMAND...` runs a command, such as pytest, with the first two in its environment.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import boto3
import psycopg2
import redis

from tests.installation import free_port


class NotInstalled(Exception):
    pass


def find_program(name):
    """Debian keeps PostgreSQL's programs off the path."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian)])):
        return found
    raise NotInstalled(f"{name} is not installed.")


def wait_for(condition, seconds=120, tolerating=()):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except tolerating:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.1)


class Server:
    """A context manager. In between, `stop` and `start` make an outage."""

    user = None

    def __enter__(self):
        self.port, self.folder = free_port(), tempfile.mkdtemp(prefix="contourloop-service-")
        if self.user:
            shutil.chown(self.folder, self.user)
        self.options = {
            "cwd": self.folder,
            "user": self.user,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        self.start()
        return self

    def start(self):
        self.process = subprocess.Popen(self.command(), **self.options)
        wait_for(self.answers, tolerating=Exception)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class PostgreSQL(Server):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def command(self):
        if not Path(self.folder, "PG_VERSION").exists():
            setup = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
            subprocess.run([find_program("initdb"), *setup, self.folder], check=True, **self.options)
        return [find_program("postgres"), "-D", self.folder, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def answers(self):
        psycopg2.connect(self.url()).close()
        return True

    def new_database(self):
        name = f"contourloop_{uuid.uuid4().hex}"
        with closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    """It saves nothing, so a restart loses every message."""

    def command(self):
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def answers(self):
        with redis.Redis.from_url(self.url()) as client:
            return client.ping()


class S3(Server):
    def command(self):
        return [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(self.port)]

    def client(self):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
        return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{self.port}", **keys)

    def answers(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return self.client().create_bucket(Bucket="scans")

    def environment(self, prefix):
        return {
            "CONTOURLOOP_FILES": f"s3://scans/{prefix}",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def keys(self, prefix):
        return [
            item["Key"] for item in self.client().list_objects_v2(Bucket="scans", Prefix=prefix).get("Contents", [])
        ]


if __name__ == "__main__":
    with PostgreSQL() as database, Redis() as broker:
        team = {"DATABASE_URL": database.url(), "CELERY_BROKER_URL": broker.url()}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | team))
