import os
import shutil
from pathlib import Path

import pytest

from annotator import secret_key
from annotator.installation.identity import check_secret_key, key_warning
from annotator.operations.backup import write_backup
from annotator.secret_key import key_file, move_key_out, read_key
from imaging.errors import InputError


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setattr(secret_key, "CONTAINER_MARKS", ())
    for name in ("user", "home"):
        (tmp_path / name).mkdir()
    return tmp_path / "home"


def holds(folder, key):
    return any(key in path.read_text() for path in folder.rglob("*") if path.is_file())


def test_a_new_key_is_private_lies_outside_and_is_each_homes_own(home, tmp_path):
    (tmp_path / "other").mkdir()
    key, other = read_key(home), read_key(tmp_path / "other")

    assert read_key(home) == key != other
    assert not holds(home, key)
    assert key_file(home).parent == tmp_path / "user/.config/contourloop/keys"
    assert key_file(home).stat().st_mode & 0o077 == key_file(home).parent.stat().st_mode & 0o077 == 0


def test_the_key_is_found_from_a_moved_home_another_environment_or_a_moved_user(home, tmp_path, monkeypatch):
    key = read_key(home)
    assert read_key(shutil.copytree(home, tmp_path / "copy")) == key
    monkeypatch.setenv("HOME", str(tmp_path / "renamed"))
    assert read_key(home) == key
    (tmp_path / "user").rename(tmp_path / "renamed")
    assert read_key(home) == key


def test_a_home_without_its_key_says_where_to_put_it_and_makes_no_other(home):
    key, path = read_key(home), key_file(home)
    path.unlink()

    with pytest.raises(InputError, match=f"cannot be read from {path}.* copy that file to {home}/secret-key"):
        read_key(home)
    (home / "secret-key").write_text(f"{key}\n")
    assert move_key_out(home, read_key(home)) == path


@pytest.mark.parametrize("step", ["hardlink_to", "write_bytes", "replace", "unlink"])
def test_a_move_that_is_cut_off_at_any_step_loses_nothing(home, monkeypatch, step):
    def die(*_, **__):
        raise KeyboardInterrupt

    (home / "secret-key").write_text("the old key")
    with monkeypatch.context() as patch:
        patch.setattr(Path, step, die)
        with pytest.raises(KeyboardInterrupt):
            move_key_out(home, "the old key")

    assert move_key_out(home, read_key(home))
    assert (read_key(home), holds(home, "the old key")) == ("the old key", False)


@pytest.mark.parametrize("obstacle", ["missing", "unwritable", "another user", "container"])
def test_without_a_lasting_place_outside_the_key_stays_in_the_home(home, tmp_path, monkeypatch, settings, obstacle):
    if obstacle == "missing":
        (tmp_path / "user").rmdir()
    elif obstacle == "unwritable":
        (tmp_path / "user/.config").touch()
    elif obstacle == "another user":
        monkeypatch.setattr(os, "getuid", lambda: home.stat().st_uid + 1)
    else:
        real = Path.stat
        monkeypatch.setattr(secret_key, "CONTAINER_MARKS", [tmp_path])
        # The home is on a volume, and the user's folder on the container's own disk.
        like = {tmp_path / "user": Path("/"), home: Path("/proc")}
        monkeypatch.setattr(Path, "stat", lambda path, **options: real(like.get(path, path), **options))
        monkeypatch.setattr(os, "getuid", lambda: home.stat().st_uid)
    settings.HOME, key = home, read_key(home)

    assert move_key_out(home, key) is None
    assert (home / "secret-key").read_text() == key
    assert "beside the database" in key_warning()


def test_with_another_key_only_a_backup_runs(transactional_db, settings, tmp_path):
    check_secret_key()
    right = key_file(settings.HOME)
    settings.SECRET_KEY = "another key"

    with pytest.raises(InputError, match=f"another secret key.*{right.name}"):
        check_secret_key()
    assert "does not have that key" in write_backup(tmp_path / "backup.zip", lambda *_: None)
