"""Upgrades and restores that do not reach their end."""

import json
import signal
import sys
import zipfile

import pytest

from benchmarks.harness.installation import Installation

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"])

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


def contents(backup):
    with zipfile.ZipFile(backup) as archive:
        rows = [json.loads(line) for line in archive.open("database.jsonl")]
        for row in rows:
            # PostgreSQL gives the members of a many-to-many field in any order.
            for name in row["fields"].keys() & {"proposals", "patients"}:
                row["fields"][name].sort()
        return json.loads(archive.read("manifest.json")), {(row["model"], row["pk"]): row["fields"] for row in rows}


@on_both_databases
def test_after_a_killed_upgrade_a_backup_is_still_the_one_that_the_release_makes(
    old_installation, release, database, tmp_path
):
    installation = old_installation(database)

    run_and_kill(installation, "model", "list", "--project=Chest")
    installation.run("backup", tmp_path / "backup.zip")

    (manifest, rows), (old_manifest, old_rows) = contents(tmp_path / "backup.zip"), contents(release / "backup.zip")
    assert manifest == old_manifest
    (event,) = rows.keys() - old_rows.keys()
    assert rows.pop(event)["text"] == "Made a backup"
    assert rows == old_rows


@on_both_databases
def test_a_killed_restore_can_be_run_again_also_where_the_app_was_started_first(empty_installation, release, database):
    installation = empty_installation(database)
    assert "no project" in installation.run("model", "list", "--project=Chest", check=False).stderr

    run_and_kill(installation, "restore", release / "backup.zip")

    assert "Restored 7 project(s) with 27 scan(s)." in installation.run("restore", release / "backup.zip").stdout


def test_a_restore_leaves_an_installation_of_the_release_untouched(old_installation, release):
    installation = old_installation("sqlite")

    assert "not empty" in installation.run("restore", release / "backup.zip", check=False).stderr

    name = "contourloop.sqlite3"
    assert (installation.home / name).read_bytes() == (release / "home" / name).read_bytes()


def test_a_backup_of_a_newer_version_is_refused_before_anything_is_copied(empty_installation, release, tmp_path):
    manifest, _ = contents(release / "backup.zip")
    manifest["migrations"].append("projects.0999_of_the_future")
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))

    refusal = empty_installation("sqlite").run("restore", tmp_path / "newer.zip", check=False)

    assert "A newer version of ContourLoop made this backup" in refusal.stderr


def test_a_backup_of_a_mistyped_home_is_refused(empty_installation, tmp_path):
    refusal = empty_installation("sqlite").run("backup", tmp_path / "backup.zip", check=False)

    assert "no installation here" in refusal.stderr
    assert not (tmp_path / "backup.zip").exists()
