"""Rows that each own one stored file, named in their field `file`."""

from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet


def discard_files(rows: QuerySet) -> None:
    """Delete the files that `rows` name now, once the transaction has committed."""
    for file in rows.exclude(file="").values_list("file", flat=True):
        transaction.on_commit(partial(default_storage.delete, file))


@transaction.atomic
def delete_with_files(rows: QuerySet) -> None:
    discard_files(rows)
    rows.only("pk").delete()
