"""What is known of one lesion: the reader's answers, what follows from them, and what to ask next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from active_learning.concepts.lexicon import LESION_MEASURES, Concept
from active_learning.concepts.observer import Observer
from active_learning.concepts.svm import Features
from active_learning.network.questions import next_questions
from active_learning.network.tree import UNKNOWN, Beliefs


@dataclass(frozen=True)
class Interview:
    """`inferred` gives the likeliest state and its probability, for unanswered concepts, learned or measured."""

    inferred: Mapping[str, tuple[str, float]]
    question: str | None


def interview(
    concepts: Sequence[Concept], observer: Observer | None, features: Features | None, answers: Mapping[str, str]
) -> Interview:
    """A concept that the observer has not learned is measured on the outline if it can be, and is otherwise asked.

    Without `features`, nothing is inferred and every concept is asked.
    """
    if any(answers.get(concept.name) == concept.dismissed_by for concept in concepts):
        return Interview({}, None)
    unanswered = [concept for concept in concepts if concept.answered(answers) == UNKNOWN]
    inferred, question = {}, None
    if features is not None:
        inferred = {concept.name: (_measured(concept, features), 1.0) for concept in unanswered if concept.measure}
        if observer:
            learned = _by_network(unanswered, observer, features, answers)
            inferred, question = {**inferred, **learned.inferred}, learned.question
    return Interview(inferred, next((each.name for each in unanswered if each.name not in inferred), question))


def _measured(concept: Concept, features: Features) -> str:
    """A lesion's features begin with the signed roots of its measures."""
    roots = features[None, : len(LESION_MEASURES)]
    return concept.states[concept.measured(roots * np.abs(roots), LESION_MEASURES)[0]]


def _by_network(
    unanswered: Sequence[Concept], observer: Observer, features: Features, answers: Mapping[str, str]
) -> Interview:
    states = np.array([[concept.answered(answers) for concept in observer.concepts]])
    evidence = observer.evidence(observer.margins(features[None]), states)
    beliefs = Beliefs(observer.tree, evidence)
    learned = {concept.name: concept.states for concept in observer.concepts if concept.name in observer.svms}
    inferred = {}
    for concept in unanswered:
        if learned.get(concept.name) == concept.states:
            probabilities = beliefs.posterior(concept.name)[:, 0]
            inferred[concept.name] = (concept.states[int(probabilities.argmax())], float(probabilities.max()))
    return Interview(inferred, next_questions(observer.tree, evidence, list(inferred))[0] if inferred else None)
