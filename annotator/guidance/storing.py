"""Storing what is derived from one layer of a scan."""

import hashlib
from collections.abc import Callable
from typing import IO

from django.core.files.storage import default_storage
from django.db import transaction

from annotator.files import store_file
from annotator.guidance.models import Assessment, ErrorData
from annotator.scans.models import Scan
from annotator.stored_rows import delete_with_files


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def replace_for_scan(
    row: ErrorData | Assessment, write: Callable[[IO[bytes]], object], then: Callable[[], object] = lambda: None
) -> None:
    """Save `row` and its file in place of the earlier one of its scan and layer. `then` runs in that transaction."""
    row.file = store_file(row.scan.patient.folder, ".npz", write)
    with transaction.atomic():
        if not Scan.objects.select_for_update(no_key=True).filter(pk=row.scan_id).exists():  # Deleted meanwhile.
            default_storage.delete(row.file)
            return
        delete_with_files(type(row).objects.filter(scan=row.scan_id, layer=row.layer_id))
        row.save()
        then()
