import errno
import os
import uuid
from base64 import b64encode
from contextlib import contextmanager

import numpy as np
import pytest
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection

from annotator.files import cache_folder, local_path, store_file, stored_names
from imaging.masks import pack_slice
from tests.factories import add_scan, phantom_case


def test_the_cache_of_s3_files_drops_those_used_longest_ago(s3, settings, monkeypatch):
    for name, value in s3.environment("cache").items():
        monkeypatch.setenv(name, value)
    bucket = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": "scans", "location": "cache"}}
    settings.STORAGES, settings.FILE_CACHE_BYTES = settings.STORAGES | {"default": bucket}, 2500
    first, second, third = (
        store_file("kept", ".bin", lambda file, n=n: file.write(bytes([n]) * 1000)) for n in range(3)
    )
    for name in (first, second):
        os.utime(local_path(name), (1, 1))

    local_path(first)
    local_path(third)

    assert {f"kept/{path.name}" for path in (cache_folder() / "kept").iterdir()} == {first, third}
    assert local_path(second).read_bytes() == b"\x01" * 1000


def test_a_file_that_does_not_fit_leaves_nothing_behind():
    class TooBig(File):
        def chunks(self):
            yield b"the first part"
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        default_storage.save("full/scan.npy", TooBig(None))

    assert list(stored_names("full")) == []


@contextmanager
def full_database():
    """SQLite is really allowed no more pages. PostgreSQL is made to raise the error that a full disk gives."""
    fill, free = {
        "sqlite": (["VACUUM", "PRAGMA max_page_count = 1"], "PRAGMA max_page_count = 1000000"),
        "postgresql": (
            [
                "CREATE FUNCTION fail() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql",
                "CREATE TRIGGER fail BEFORE INSERT ON annotation_sliceversion EXECUTE FUNCTION fail()",
            ],
            "DROP FUNCTION fail CASCADE",
        ),
    }[connection.vendor]
    with connection.cursor() as cursor:
        for statement in fill:
            cursor.execute(statement)
        try:
            yield
        finally:
            cursor.execute(free)


def test_a_save_on_a_full_disk_is_refused_in_words_and_can_be_sent_again(transactional_db, api, project):
    scan = add_scan(project, phantom_case(0, (8, 256, 256))[0])
    reading = api.post(f"/api/scans/{scan.pk}/readings/").json()["id"]
    noise = np.random.default_rng(0).integers(4, size=scan.grid.shape, dtype=np.uint8)
    slices = [{"layer": "lesions", "index": k, "marks": b64encode(pack_slice(s)).decode()} for k, s in enumerate(noise)]
    save = {"based_on": 0, "request_id": uuid.uuid4(), "slices": slices}
    url = f"/api/readings/{reading}/revisions/"

    with full_database():
        refused = api.post(url, save)

    assert (refused.status_code, "disk is full" in refused.json()["detail"]) == (503, True)
    assert api.post(url, save).json() == {"number": 1, "applied": True, "merged": False}
