import pytest

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.exports.manifest import exportable
from annotator.worklist.next_scan import next_scan
from tests.factories import add_scan, phantom_case
from tests.teamwork import add_tiny_scans, band, read


def test_imported_lungs_are_truth_but_leave_the_scan_to_be_read(project, lead):
    volume, masks = phantom_case()
    scan = add_scan(project, volume)

    reading = store_confirmed(scan, {"lungs": masks["lungs"]}, source=Reading.Source.IMPORTED)

    assert next_scan(project, lead) == scan.pk
    assert exportable(project) == ([reading.pk], [])

    store_confirmed(scan, {"lesions": masks["lesions"]}, source=Reading.Source.IMPORTED)

    assert next_scan(project, lead) is None


@pytest.mark.parametrize(("lungs_come_last", "finish"), [(True, True), (False, False)])
def test_imported_lungs_never_hide_a_readers_lesions(project, lead, lungs_come_last, finish):
    (scan,) = add_tiny_scans(project, 1)
    steps = [
        lambda: store_confirmed(scan, {"lungs": band(0, 8)}, source=Reading.Source.IMPORTED),
        lambda: read(scan, lead, band(0, 4), finish=finish),
    ]
    for step in reversed(steps) if lungs_come_last else steps:
        step()

    assert scan.readings.get(is_truth=True).reader == lead
