"""Killing a command at the worst moment of an upgrade."""

import signal
import sys

from benchmarks.harness.installation import Installation

KILLED_AT_THE_LAST_MIGRATION = """
import os, signal
from django.db.migrations.executor import MigrationExecutor
from annotator.cli import main

def record_migration(self, migration, record=MigrationExecutor.record_migration):
    record(self, migration)
    if self.loader.graph.nodes.keys() <= self.recorder.applied_migrations().keys():
        os.kill(os.getpid(), signal.SIGKILL)

MigrationExecutor.record_migration = record_migration
main()
"""


def run_and_kill(installation, *arguments):
    doomed = Installation(installation.home, [sys.executable, "-c", KILLED_AT_THE_LAST_MIGRATION])
    doomed.options = installation.options
    ended = doomed.run(*arguments, check=False)
    assert ended.returncode == -signal.SIGKILL, ended.stderr
