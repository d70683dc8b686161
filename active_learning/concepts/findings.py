"""What is known of one lesion: the reader's answers, what follows from them, and what to ask next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from active_learning.concepts.lexicon import Concept
from active_learning.concepts.observer import Observer
from active_learning.concepts.svm import Features
from active_learning.network.questions import next_questions
from active_learning.network.tree import UNKNOWN, Beliefs


@dataclass(frozen=True)
class Interview:
    """`inferred` gives the likeliest state and its probability, for unanswered concepts that have been learned."""

    inferred: Mapping[str, tuple[str, float]]
    question: str | None


def interview(
    concepts: Sequence[Concept], observer: Observer | None, features: Features, answers: Mapping[str, str]
) -> Interview:
    """Concepts that the observer has not learned, as it lacks them or has no example of them, are asked in order."""
    if any(answers.get(concept.name) == concept.dismissed_by for concept in concepts):
        return Interview({}, None)
    unanswered = [concept for concept in concepts if concept.answered(answers) == UNKNOWN]
    if observer is None:
        return Interview({}, unanswered[0].name if unanswered else None)
    states = np.array([[concept.answered(answers) for concept in observer.concepts]])
    evidence = observer.evidence(observer.margins(features[None]), states)
    beliefs = Beliefs(observer.tree, evidence)
    learned = {concept.name: concept.states for concept in observer.concepts if concept.name in observer.svms}
    inferred = {}
    for concept in unanswered:
        if learned.get(concept.name) == concept.states:
            chances = beliefs.posterior(concept.name)[:, 0]
            inferred[concept.name] = (concept.states[int(chances.argmax())], float(chances.max()))
    if unlearned := [concept.name for concept in unanswered if concept.name not in inferred]:
        return Interview(inferred, unlearned[0])
    return Interview(inferred, next_questions(observer.tree, evidence, list(inferred))[0] if inferred else None)
