"""Upgrades, backups and restores that are killed or refused."""

import json
import zipfile

import pytest

from tests.upgrade.killing import run_and_kill


def contents(backup):
    with zipfile.ZipFile(backup) as archive:
        rows = [json.loads(line) for line in archive.open("database.jsonl")]
        for row in rows:
            # PostgreSQL gives the members of a many-to-many field in any order.
            for name in row["fields"].keys() & {"proposals", "patients"}:
                row["fields"][name].sort()
        return json.loads(archive.read("manifest.json")), {(row["model"], row["pk"]): row["fields"] for row in rows}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_after_a_killed_upgrade_a_backup_is_still_the_one_that_the_release_makes(
    old_installation, release, database, tmp_path
):
    installation = old_installation(database)

    run_and_kill(installation, "model", "list", "--project=Chest")
    installation.run("backup", tmp_path / "backup.zip")

    (manifest, rows), (old_manifest, old_rows) = contents(tmp_path / "backup.zip"), contents(release / "backup.zip")
    # The release also copied files that no row names: here, those of a deleted patient that await erasing.
    named = [name for name in old_manifest["files"] if name in str(old_rows)]
    assert manifest == old_manifest | {"files": named}
    (event,) = rows.keys() - old_rows.keys()
    assert rows.pop(event)["text"] == "Began a backup"
    assert rows == old_rows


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
