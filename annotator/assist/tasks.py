"""The tasks behind AI help. Every worker imports this module, so each task imports torch only when it runs."""

import logging
from collections.abc import Callable
from typing import Any

from annotator.annotation.models import Reading
from annotator.assist.availability import HelpUnavailable
from annotator.assist.calls import reply
from annotator.assist.models import Advice
from annotator.jobs.celery_app import app
from annotator.outages import explain_outage
from imaging.errors import InputError
from imaging.layers import Layer

logger = logging.getLogger(__name__)
Answering = Callable[[Reading, Layer, dict[str, Any]], dict[str, Any]]


def _reading_and_layer(reading_id: int, layer: str) -> tuple[Reading, Layer]:
    reading = Reading.objects.select_related("scan__project").get(pk=reading_id)
    return reading, reading.scan.project.layer(layer)


def _explain(error: Exception) -> str:
    logger.error("AI help failed.", exc_info=error)
    return explain_outage(error) or f"The worker met a {type(error).__name__}; its log has the details."


@app.task(name="assist.warm")
def warm(*, reading_id: int, layer: str) -> None:
    from annotator.assist import refining

    refining.warm(*_reading_and_layer(reading_id, layer))


@app.task(name="assist.refine")
def refine(**call: Any) -> None:
    from annotator.assist import refining

    _answer(refining.refine, **call)


@app.task(name="assist.follow")
def follow(**call: Any) -> None:
    from annotator.assist import following

    _answer(following.follow, **call)


def _answer(work: Answering, *, reply_to: list[str], reading_id: int, layer: str, gesture: dict[str, Any]) -> None:
    try:
        answer = work(*_reading_and_layer(reading_id, layer), gesture)
    except InputError as error:
        answer = {"refused": str(error)}
    except HelpUnavailable as error:
        answer = {"failed": str(error)}
    except Exception as error:
        answer = {"failed": _explain(error)}
    reply(reply_to, answer)


@app.task(name="assist.advise")
def advise(*, advice_id: int) -> None:
    """One answer serves every request made before it was begun, so a quick reader builds up no backlog."""
    from annotator.assist.advising import work_out_advice
    from models_zoo.training.fitting import warm_up

    this = Advice.objects.filter(pk=advice_id)
    advice = this.select_related("layer").defer("content").first()
    if advice is None or advice.answered >= advice.asked:
        return
    outcome: dict[str, Any]
    try:
        reading, layer = _reading_and_layer(advice.reading_id, advice.layer.name)
        revision = reading.scan.project.layers_revision
        outcome = {"content": work_out_advice(reading, layer), "layers_revision": revision, "failure": ""}
    except Exception as error:
        outcome = {"failure": _explain(error)}
    this.filter(answered__lt=advice.asked).update(answered=advice.asked, **outcome)
    # The first advice comes as a scan opens, which leaves time to get ready for the first confirmed slice.
    warm_up()
