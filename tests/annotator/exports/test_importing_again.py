"""An export, dropped whole on the Import page of another project."""

import numpy as np
import pytest

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading
from annotator.exports.manifest import plan_export
from annotator.exports.writing import export_to_folder
from annotator.scans.models import Split
from imaging.masks import IGNORE
from imaging.readers.search import find
from imaging.writers.formats import FORMATS, write_scans
from tests.annotator.imports.conftest import Importer
from tests.cases import random_case
from tests.factories import add_scan, make_project, phantom_case


@pytest.mark.parametrize("name", FORMATS)
def test_voxels_labels_unreviewed_parts_and_splits_all_come_back(name, transactional_db, project, api, tmp_path):
    volume, masks = phantom_case()
    masks["lesions"] = np.minimum(masks["lesions"], 1)
    masks["lesions"][3, :5] = IGNORE
    source = make_project("Source")
    scan = add_scan(source, volume, name="chest", split=Split.TEST, site="North")
    store_confirmed(scan, masks, source=Reading.Source.IMPORTED)
    export_to_folder(source, plan_export(source, name, partly_confirmed=True), tmp_path / "out", lambda *_: None)

    importer = Importer(api, project)
    importer.send(tmp_path / "out")
    importer.start(importer.check()["plan"])

    again = project.scans.get()
    assert (again.checksum, again.calibrated, again.measured) == (scan.checksum, True, True)
    assert (again.patient.split, again.site) == (Split.TEST, "North")
    for layer, mask in masks.items():
        assert np.array_equal(read_truth(again.readings.get(), project.layer(layer)), mask)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "0005.png").unlink(), "some may be missing"),
        (lambda folder: (folder / "geometry.json").write_text("{"), "is not JSON"),
        (lambda folder: (folder / "geometry.json").write_text('{"space": "LPS", "hu_offset": 0}'), "is damaged"),
    ],
)
def test_a_png_export_that_has_lost_a_part_is_refused(damage, cause, tmp_path):
    write_scans("png", [random_case()], tmp_path)
    damage(tmp_path / "images/chest")

    with find([tmp_path / "images"]) as found:
        assert not found.scans
        assert cause in next(skipped.reason for skipped in found.skipped if skipped.failed)
