"""Learning the SVMs and the networks of one layer, from its error data and its readers' answers."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from active_learning.concepts.lexicon import lexicon
from active_learning.concepts.observer import Observer
from active_learning.network.exchange import to_bif
from active_learning.selection.engine import Answered, Engine
from active_learning.selection.error_data import read_error_data
from active_learning.selection.likeness import unusual_distance
from annotator.files import local_path, store_file
from annotator.guidance.error_data import refresh_error_data
from annotator.guidance.library import Library
from annotator.guidance.models import ErrorData, Finding, LearnedEngine
from annotator.guidance.sources import engines_of
from annotator.guidance.storing import digest
from annotator.projects.models import Project
from annotator.scans.models import Scan, Split
from annotator.stored_rows import discard_files
from imaging.layers import Layer

MOST_ANSWERED = 2000


def current_engine(project: Project, layer: Layer, progress: Callable[[float], None]) -> LearnedEngine:
    """Learned once an iteration. A change of labels or lexicon, or a deleted patient, makes it learn again."""
    learned = engines_of(layer).last()
    if learned and learned.learned_from == _digest(project, layer):
        return learned
    refresh_error_data(project, layer, progress)
    return _learn(project, layer)


def _error_data(layer: Layer) -> QuerySet[ErrorData]:
    return ErrorData.objects.filter(layer=layer.id).order_by("scan")


def _digest(project: Project, layer: Layer) -> str:
    bases = list(_error_data(layer).values_list("basis", flat=True))
    return digest(project.iteration, project.layers_revision, bases, lexicon(layer.recipe))


def _answered(project: Project, layer: Layer) -> list[Answered]:
    scans = project.scans.filter(patient__split=Split.TRAIN).exclude(status=Scan.Status.EXCLUDED)
    findings = Finding.objects.filter(layer=layer.id, reading__scan__in=scans).exclude(answered={})
    rows = findings.reverse().values_list("reading__scan__patient", "features", "answered")[:MOST_ANSWERED]
    return [Answered(patient, np.array(features, dtype=np.float32), answers) for patient, features, answers in rows]


def _learn(project: Project, layer: Layer) -> LearnedEngine:
    learned_from, files = _digest(project, layer), _error_data(layer).values_list("scan__patient", "file")
    read = [(patient, *read_error_data(local_path(file))) for patient, file in files]
    engine = Engine.learn(
        lexicon(layer.recipe),
        [(patient, tiles) for patient, tiles, _ in read if tiles],
        [(patient, lesions) for patient, _, lesions in read if lesions],
        _answered(project, layer),
    )
    error_model, library = engine.error_model, Library.of(project, layer)
    observers = {"errors": error_model.observer if error_model else None, "findings": engine.findings}
    fields = {
        "file": store_file(f"{project.folder}/engines", ".npz", engine.write),
        "learned_from": learned_from,
        "networks": {name: _describe(observer) for name, observer in observers.items() if observer},
        "trial": asdict(error_model.trial) | {"won": error_model.trial.won} if error_model else None,
        "unusual_distance": unusual_distance(library.looks, library.patients),
    }
    with transaction.atomic():
        discard_files(engines_of(layer))
        engines_of(layer).update(file="")
        return engines_of(layer).update_or_create(layer_id=layer.id, iteration=project.iteration, defaults=fields)[0]


def _describe(observer: Observer) -> dict[str, Any]:
    tree, titles = observer.tree, {concept.name: concept.title for concept in observer.concepts}
    nodes = [
        {"name": name, "parent": tree.parents.get(name), "title": titles.get(name), "observed": name in observer.svms}
        for name in tree.downwards
        if tree.parents.get(name) not in titles
    ]
    return {"nodes": nodes, "bics": observer.bics, "rows": observer.rows, "bif": to_bif(tree, observer.state_names)}
