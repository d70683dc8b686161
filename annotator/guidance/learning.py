"""Learning the SVMs and the networks from a project's lessons and its readers' answers."""

import hashlib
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
from active_learning.selection.error_data import read_lessons
from active_learning.selection.likeness import unusual_distance
from annotator.files import local_path, store_file
from annotator.guidance.lessons import refresh_lessons
from annotator.guidance.library import Library
from annotator.guidance.models import Finding, LearnedEngine, Lesson
from annotator.guidance.sources import newest_engine
from annotator.projects.models import Project
from annotator.scans.models import Scan, Split
from annotator.stored_rows import discard_files

MOST_ANSWERED = 2000


def current_engine(project: Project, progress: Callable[[float], None]) -> LearnedEngine:
    """Learned once an iteration, and again if the lexicon was edited or a patient it learned from was deleted."""
    learned = newest_engine(project)
    if learned and (learned.iteration, learned.learned_from) == (project.iteration, _digest(project)):
        return learned
    refresh_lessons(project, progress)
    return _learn(project)


def _lessons(project: Project) -> QuerySet[Lesson]:
    return Lesson.objects.filter(scan__project=project).order_by("scan")


def _digest(project: Project) -> str:
    taught = list(_lessons(project).values_list("reading", "revision"))
    return hashlib.sha256(repr((project.iteration, taught, lexicon())).encode()).hexdigest()


def _answered(project: Project) -> list[Answered]:
    scans = project.scans.filter(patient__split=Split.TRAIN).exclude(status=Scan.Status.EXCLUDED)
    findings = Finding.objects.filter(reading__scan__in=scans).exclude(answered={}).reverse()[:MOST_ANSWERED]
    return [
        Answered(patient, np.array(features, dtype=np.float32), answers)
        for patient, features, answers in findings.values_list("reading__scan__patient", "features", "answered")
    ]


def _learn(project: Project) -> LearnedEngine:
    digest = _digest(project)
    read = [
        (who, *read_lessons(local_path(file))) for who, file in _lessons(project).values_list("scan__patient", "file")
    ]
    engine = Engine.learn(
        lexicon(),
        [(patient, tiles) for patient, tiles, _ in read if tiles],
        [(patient, lesions) for patient, _, lesions in read if lesions],
        _answered(project),
    )
    judge, library = engine.judge, Library.of(project)
    observers = {"errors": judge.observer if judge else None, "findings": engine.findings}
    fields = {
        "file": store_file(f"{project.folder}/engines", ".npz", engine.write),
        "learned_from": digest,
        "networks": {name: _describe(observer) for name, observer in observers.items() if observer},
        "trial": asdict(judge.trial) | {"won": judge.trial.won} if judge else None,
        "unusual_distance": unusual_distance(library.looks, library.patients),
    }
    with transaction.atomic():
        discard_files(project.engines.all())
        project.engines.update(file="")
        return project.engines.update_or_create(iteration=project.iteration, defaults=fields)[0]


def _describe(observer: Observer) -> dict[str, Any]:
    tree, titles = observer.tree, {concept.name: concept.title for concept in observer.concepts}
    nodes = [
        {"name": name, "parent": tree.parents.get(name), "title": titles.get(name), "observed": name in observer.svms}
        for name in tree.downwards
        if tree.parents.get(name) not in titles
    ]
    return {"nodes": nodes, "bics": observer.bics, "rows": observer.rows, "bif": to_bif(tree, observer.state_names)}
