"""Rows that own a file."""

from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet


def discard_files(rows: QuerySet) -> None:
    """Delete the files that `rows` name now, once the transaction that replaces them has committed."""
    for file in rows.exclude(file="").values_list("file", flat=True):
        transaction.on_commit(partial(default_storage.delete, file))
