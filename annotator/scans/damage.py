"""Going on without the scans whose stored files are damaged."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet

from annotator.projects.models import Project
from annotator.scans.models import Scan, hiding_damaged
from annotator.scans.reading import DamagedScan
from imaging.errors import InputError
from imaging.progress import Progress

MOST_NAMED = 10


def record_damage(scan: Scan) -> DamagedScan | None:
    """Read the scan's files through, and note on its row whether they are sound."""
    try:
        scan.verify()
        found = None
    except DamagedScan as error:
        found = error
    if scan.damaged != bool(found):
        scan.damaged = bool(found)
        Scan.objects.filter(pk=scan.pk).update(damaged=scan.damaged)
    return found


def damaged_among(scans: QuerySet[Scan], progress: Progress) -> list[str]:
    names, total = [], scans.count()
    for done, pk in enumerate(list(scans.order_by("name").values_list("pk", flat=True))):
        progress(0, f"Verifying stored scan {done + 1} of {total}")
        if (scan := Scan.objects.filter(pk=pk).first()) and record_damage(scan):
            names.append(scan.name)
    return names


def left_out_sentence(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return (
        f"Left out because a stored file is damaged or missing: {', '.join(names[:MOST_NAMED])}{more}. "
        "Import the original again to repair it; its masks are kept."
    )


def without_damaged_scans(project: Project, work: Callable[[], dict[str, Any]], progress: Progress) -> dict[str, Any]:
    """Do `work`, which is safe to run twice, as though the damaged scans were not there. Its result names them.

    When it meets one that was not known, all the project's scans are verified and it starts again. Those known are
    verified first, since their files may be back.
    """
    names, met = damaged_among(project.scans.filter(damaged=True), progress), set()
    while True:
        try:
            with hiding_damaged():
                result = work()
            break
        except DamagedScan as error:
            if str(error) in met:  # It is another project's, or fails only now and then.
                raise
            met.add(str(error))
            names = damaged_among(project.scans.all(), progress)
        except InputError as error:
            if names:
                raise InputError(f"{error} {left_out_sentence(names)}") from error
            raise
    if not names:
        return result
    return result | {"summary": f"{result['summary']} {left_out_sentence(names)}", "damaged_scans": names}
