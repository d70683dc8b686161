"""Removing classifiers. They hold rows of their patients' features, so none may outlive a patient."""

from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from annotator.diagnosis.models import Classifier


@transaction.atomic
def delete_classifiers(classifiers: QuerySet[Classifier]) -> None:
    for file in classifiers.values_list("file", flat=True):
        transaction.on_commit(partial(default_storage.delete, file))
    classifiers.delete()
