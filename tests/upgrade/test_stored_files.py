import json


def test_the_releases_key_leaves_only_with_the_upgrade_and_its_files_verify_and_compress(old_installation, tmp_path):
    with old_installation("sqlite") as old:
        key = old.environment.pop("CONTOURLOOP_SECRET_KEY")
        old.run("backup", tmp_path / "before.zip")
        assert (old.home / "secret-key").read_text() == key

        result = json.loads(old.run("verify", "--compress", "--json").stdout)

        assert (old.secret_key(), (old.home / "secret-key").exists()) == (key, False)
        assert (result["faults"], result["uncompressed"]) == ([], 0)
        assert len(list(old.home.rglob("*.voxels"))) == result["compressed"] > 0
