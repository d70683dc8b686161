"""ContourLoop as a user runs it: real commands and a real server, in a home of their own."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Installation:
    def __init__(self, home, command=(sys.executable, "-m", "annotator.cli"), **environment):
        self.home, self.command, self.port, self.server = home, list(command), free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        own = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "CELERY_BROKER_URL")
        inherited = {name: value for name, value in os.environ.items() if name not in own}
        self.environment = inherited | {"CONTOURLOOP_HOME": str(home)} | environment
        self.options = {"env": self.environment, "cwd": home.parent, "text": True}

    def run(self, *arguments, check=True):
        done = subprocess.run([*self.command, *map(str, arguments)], capture_output=True, **self.options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def serve(self):
        """Start the server and the workers. Requests made from now on are answered."""
        command = [*self.command, "serve", "--port", str(self.port)]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **self.options)
        assert self.url in self.server.stdout.readline()

    def first_account_url(self):
        return self.server.stdout.readline().split()[-1]

    def signal(self, number=signal.SIGKILL):
        """Signal every process of the server, as a terminal or a power cut would, and wait for the first."""
        with suppress(ProcessLookupError):
            os.killpg(self.server.pid, number)
        self.server.stdout.close()
        return self.server.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.server:
            self.signal()
