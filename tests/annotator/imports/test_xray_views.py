import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid

from annotator.annotation.truth import truth_mask, truths
from annotator.scans.models import Scan
from imaging.readers.search import find
from tests.scan_files import ct_slice

SHOWN = np.random.default_rng(0).integers(0, 3000, (12, 10)).astype(np.int16)


def write_xray(folder, pixels=SHOWN, **tags):
    folder.mkdir(exist_ok=True)
    tags |= {"Modality": "DX", "SOPClassUID": uid.DigitalXRayImageStorageForPresentation}
    ct_slice(pixels[None], 0, **tags).save_as(folder / "film.dcm", enforce_file_format=True)


def coded(meaning):
    code = Dataset()
    code.CodeMeaning = meaning
    return [code]


@pytest.mark.parametrize(
    ("orientation", "as_stored"),
    [
        ("L\\F", np.asarray),
        ("R\\F", np.fliplr),
        ("L\\H", np.flipud),
        ("RP\\HA", np.flip),
        ("F\\L", np.transpose),
        ("F\\R", np.rot90),
        ("", np.asarray),
        ("L\\R", np.asarray),
    ],
)
def test_an_xray_is_shown_head_up_with_the_patients_left_on_the_right(command, tmp_path, orientation, as_stored):
    spacing = [0.2, 0.1] if as_stored(SHOWN).shape == SHOWN.shape else [0.1, 0.2]
    write_xray(tmp_path, as_stored(SHOWN), PatientOrientation=orientation, PixelSpacing=spacing)

    command("import", tmp_path, "--project", "films")

    volume = Scan.objects.get().volume()
    assert np.array_equal(volume.voxels[0], SHOWN)
    assert volume.grid.spacing_mm[1:] == pytest.approx((0.2, 0.1))


def test_a_picture_mask_is_turned_with_its_xray(command, tmp_path):
    write_xray(tmp_path / "scans", np.fliplr(SHOWN), PatientOrientation="R\\F")
    (tmp_path / "masks").mkdir()
    Image.fromarray(np.fliplr(SHOWN > 2000).astype(np.uint8)).save(tmp_path / "masks/film.png")

    command("import", tmp_path / "scans", "--masks", f"lesions={tmp_path / 'masks'}", "--project", "films")

    project = Scan.objects.get().project
    layer = project.layer("lesions")
    assert np.array_equal(truth_mask(truths(project, layer).get(), layer)[0] > 0, SHOWN > 2000)


@pytest.mark.parametrize(
    ("tags", "is_frontal"),
    [
        ({"ViewPosition": "LL"}, False),
        ({"ViewPosition": "RL"}, False),
        ({"ViewPosition": "LATERAL"}, False),
        ({"ViewPosition": "RAO"}, False),
        ({"PatientOrientation": "A\\F"}, False),
        ({"ViewCodeSequence": coded("left lateral")}, False),
        ({"SeriesDescription": "Chest lat."}, False),
        ({"SeriesDescription": "Chest PA and lateral"}, True),
        ({"SeriesDescription": "Chest lateral", "ViewPosition": "PA"}, True),
        ({"SeriesDescription": "Bilateral infiltrates"}, True),
        ({"ViewPosition": "LLD", "ViewCodeSequence": coded("left lateral")}, True),
    ],
)
def test_a_side_view_is_left_out_with_its_reason(tmp_path, tags, is_frontal):
    write_xray(tmp_path, **tags)

    with find([tmp_path]) as found:
        assert len(found.scans) == is_frontal
        assert ["lateral" in skipped.reason for skipped in found.skipped] == [True] * (not is_frontal)
