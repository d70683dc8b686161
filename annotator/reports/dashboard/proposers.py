"""Which proposer a reading's figures are credited to."""

from django.db.models import Case, CharField, Exists, F, OuterRef, Subquery, Value, When
from django.db.models.functions import Cast, Coalesce

from annotator.annotation.models import Proposal, ReadingLayer
from annotator.iterations.in_use import InUse
from imaging.layers import Layer

# A proposer's key is its iteration's number, its classical method's name, or one of these.
NO_PROPOSAL, MADE_ELSEWHERE = "", "elsewhere"


def proposer_key(layer: Layer, iteration: int, method: str | None = None) -> str:
    """Iteration 0 stands for a classical `method`, by default the recipe's."""
    return str(iteration) if iteration else layer.recipe.first_proposer if method is None else method


def key_of(used: InUse) -> str:
    return str(used.version.iteration.number) if used.version else used.method


def proposer_of(layer: Layer, reading: str = "pk") -> Case:
    """The key of what a reading began from in this layer. `reading` is the field that holds its id."""
    key = Case(
        When(source=Proposal.Source.MODEL, then=Cast("model__iteration__number", CharField())),
        When(source=Proposal.Source.IMPORTED, then=Value(MADE_ELSEWHERE)),
        default=F("method"),
    )
    proposal = Proposal.objects.filter(readings=OuterRef(reading), layer=layer.id).values(key=key)[:1]
    inherited = ReadingLayer.objects.filter(reading=OuterRef(reading), layer=layer.id).exclude(inherited=[])
    return Case(
        When(Exists(inherited), then=Value(MADE_ELSEWHERE)), default=Coalesce(Subquery(proposal), Value(NO_PROPOSAL))
    )
