"""Receiving files from the browser, in parts, so that an upload of any size can be taken up where it broke off."""

from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F

from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.files import store_file
from annotator.imports.models import Import, Upload
from annotator.imports.sealing import seal, seal_bytes, unseal, unseal_bytes
from annotator.wording import counted
from imaging.errors import InputError
from imaging.readers import limits
from imaging.readers.archives import inside
from imaging.readers.found import SourceFile

PART_BYTES = 8 * 2**20
MAX_UPLOAD_BYTES = 200 * limits.GB
MAX_UPLOAD_FILES = 200_000
MAX_NAME_BYTES = 255


@transaction.atomic
def begin_upload(batch: Import, files: Sequence[dict[str, Any]]) -> Upload:
    """The upload of these files: the one begun earlier, if they are the same. Any other unfinished one is dropped."""
    listed = [[file["path"], file["size"], file["modified"]] for file in files]
    _check_paths([path for path, _, _ in listed])
    earlier = list(batch.uploads.all())
    if same := next((upload for upload in earlier if unseal(upload.files) == listed), None):
        nothing_to_audit()
        return same
    finished = [upload for upload in earlier if upload.received_bytes == upload.size_bytes]
    size_bytes = sum(size for _, size, _ in listed)
    if size_bytes + sum(upload.size_bytes for upload in finished) > MAX_UPLOAD_BYTES:
        raise InputError(f"One import may upload {MAX_UPLOAD_BYTES // limits.GB} GB at most; send it in parts.")
    if len(listed) + sum(upload.file_count for upload in finished) > MAX_UPLOAD_FILES:
        raise InputError(f"One import may upload {MAX_UPLOAD_FILES:,} files at most; zip them or send them in parts.")
    for upload in set(earlier) - set(finished):
        for part in upload.parts:
            default_storage.delete(part)
        upload.delete()
    # What was checked before is no longer all there is.
    batch.plan = batch.job = None
    batch.save()
    audit(Action.CHANGED, f"Began uploading {counted(len(listed), 'file')} to import {batch.pk}", project=batch.project)
    return batch.uploads.create(files=seal(listed), file_count=len(listed), size_bytes=size_bytes)


def _check_paths(names: list[str]) -> None:
    paths = [inside(name) for name in names]
    if not all(path.parts and max(len(part.encode()) for part in path.parts) <= MAX_NAME_BYTES for path in paths):
        raise InputError(f"Every file needs a name, of {MAX_NAME_BYTES} bytes at most.")
    if len(set(paths)) < len(paths) or not set(paths).isdisjoint(folder for path in paths for folder in path.parents):
        raise InputError("Two of the files have the same name; drop the folders that hold them instead.")


def receive_part(upload: Upload, offset: int, data: bytes) -> Upload:
    """Append `data` if it is the next part. A part that is sent twice changes nothing."""
    if offset != upload.received_bytes:
        return upload
    if len(data) != min(PART_BYTES, upload.size_bytes - offset) or not data:
        raise InputError(f"Each part of an upload but the last holds {PART_BYTES} bytes, and none is empty.")
    try:
        part = store_file(upload.batch.folder, ".part", lambda file: file.write(seal_bytes(data)))
    except OSError as error:
        raise InputError(f"The server cannot store the upload: {error.strerror}.") from error
    waiting = Upload.objects.filter(pk=upload.pk, received_bytes=offset)
    if waiting.update(parts=[*upload.parts, part], received_bytes=offset + len(data)):
        upload.received_bytes += len(data)
        upload.batch.save(update_fields=["touched_at"])
    else:
        default_storage.delete(part)
    return upload


def require_complete(batch: Import) -> None:
    if batch.uploads.exclude(received_bytes=F("size_bytes")).exists():
        raise InputError("An upload has not finished. Add the same files again.")


def unpack_upload(upload: Upload, folder: Path, on_part: Callable[[int], None]) -> SourceFile:
    """Write the upload's files into a new folder under `folder`, reporting the size of each part as it is read."""
    root = folder / f"upload-{upload.pk}"
    root.mkdir()
    parts, rest = iter(upload.parts), memoryview(b"")
    for name, size, _ in unseal(upload.files):
        path = root / inside(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            while file.tell() < size:
                if not rest:
                    with default_storage.open(next(parts)) as part:
                        rest = memoryview(unseal_bytes(part.read()))
                    on_part(len(rest))
                rest = rest[file.write(rest[: size - file.tell()]) :]
    return SourceFile(root, PurePosixPath())
