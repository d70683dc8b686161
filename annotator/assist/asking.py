"""The web server's side of AI help. The work itself is done in `tasks`, by workers that have torch."""

from typing import Any

from django.db.models import F

from annotator.annotation.assistance import why_withheld
from annotator.annotation.models import Reading
from annotator.assist.availability import HelpUnavailable, why_down, why_flat
from annotator.assist.calls import ask, tell
from annotator.assist.models import Advice
from annotator.jobs.kinds import Queue
from imaging.errors import InputError
from imaging.layers import Layer


def help_status(reading: Reading, layer: Layer) -> dict[str, Any]:
    advice = reading.advice.filter(layer=layer.id).defer("content").first() or Advice()
    return {
        "withheld": why_withheld(reading, layer),
        "gestures_off": why_down(Queue.INTERACTIVE),
        "objects_off": why_flat(),
        "learning_off": why_down(Queue.ADAPTATION) or (advice.failure if advice.answered == advice.asked else ""),
        "asked": advice.asked,
        "answered": advice.answered,
    }


def ask_for_advice(reading: Reading, layer: Layer) -> None:
    """Have the saved marks learnt from in the background, and the scan made ready for gestures."""
    if not why_down(Queue.INTERACTIVE):
        tell("assist.warm", Queue.INTERACTIVE, reading_id=reading.pk, layer=layer.name)
    if not why_down(Queue.ADAPTATION):
        advice, _ = Advice.objects.defer("content").get_or_create(reading=reading, layer_id=layer.id)
        reading.advice.filter(layer=layer.id).update(asked=F("asked") + 1)
        tell("assist.advise", Queue.ADAPTATION, advice_id=advice.pk)


def ask_to_answer(task: str, reading: Reading, layer: Layer, gesture: dict[str, Any]) -> dict[str, Any]:
    if reason := why_down(Queue.INTERACTIVE):
        raise HelpUnavailable(reason)
    answer = ask(task, reading_id=reading.pk, layer=layer.name, gesture=gesture)
    if "refused" in answer:
        raise InputError(answer["refused"])
    if "failed" in answer:
        raise HelpUnavailable(answer["failed"])
    return answer
