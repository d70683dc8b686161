"""A reading's revisions, and what each of them held."""

from django.db.models import Count, Max, Min, QuerySet

from annotator.annotation.marks import as_shown, shown_slices
from annotator.annotation.models import Reading, Revision
from annotator.annotation.revisions import SliceEdit
from imaging.errors import InputError


def revisions_of(reading: Reading) -> QuerySet[Revision]:
    """Newest first, each with the number and the range of the slices it changed."""
    return reading.revisions.annotate(
        slice_count=Count("slices__index", distinct=True),
        first_slice=Min("slices__index"),
        last_slice=Max("slices__index"),
    ).order_by("-number")


def slices_at(reading: Reading, number: int) -> list[SliceEdit]:
    """Every slice that is not blank, as its author saw it after revision `number`. Revision 0 is the proposal.

    For a save that was set aside, that is the version it was based on with its own changes on top.
    """
    if number and not reading.revisions.filter(number=number).exists():
        raise InputError(f"This reading has no revision {number}.")
    bases = dict(reading.revisions.filter(applied=False).values_list("number", "based_on"))
    set_aside = []
    while number in bases:
        set_aside.append(number)
        number = min(bases[number], number - 1)
    edits = []
    for layer in reading.scan.project.layers:
        shown = shown_slices(reading, layer, number)
        if set_aside:
            versions = reading.slices.filter(layer=layer.id, revision__number__in=set_aside).order_by("pk")
            shown |= as_shown(reading, layer, versions)
        edits += [SliceEdit(layer.name, index, *content) for index, content in shown.items()]
    return edits
