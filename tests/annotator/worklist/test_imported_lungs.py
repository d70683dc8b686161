from annotator.annotation.models import Reading
from annotator.annotation.readings import store_confirmed
from annotator.exports.manifest import exportable
from annotator.worklist.next_scan import next_scan
from tests.factories import add_scan, phantom_case


def test_imported_lungs_are_truth_but_leave_the_scan_to_be_read(project, lead):
    volume, masks = phantom_case()
    scan = add_scan(project, volume)

    reading = store_confirmed(scan, {"lungs": masks["lungs"]}, source=Reading.Source.IMPORTED)

    assert next_scan(project, lead) == scan.pk
    assert exportable(project) == ([reading.pk], [])

    store_confirmed(scan, {"lesions": masks["lesions"]}, source=Reading.Source.IMPORTED)

    assert next_scan(project, lead) is None
