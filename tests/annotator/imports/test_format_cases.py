"""Real files from many scanners and tools, against the values that independent readers got from them."""

import json
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread

from annotator.annotation.marks import read_truth
from annotator.files import local_path
from annotator.imports.links import link_rows, reidentified_headers
from annotator.projects.models import Project
from annotator.scans.models import Scan
from benchmarks.places import DATA
from imaging.header_files import read_headers
from imaging.layers import LESIONS
from tests.scan_files import noise, write_series

EXPECTED = DATA / "formats/expected.json"
CASES = json.loads(EXPECTED.read_text())["cases"] if EXPECTED.exists() else {}
SCANS = [(name, scan) for name, case in CASES.items() for scan in case["volumes"] + case["single_slices"]]
MASKS = [(name, mask) for name, case in CASES.items() for mask in case["segmentations"]]


def arguments(data, name, expected):
    paths = [data / "formats" / name / file for file in expected["files"]]
    if not paths[0].name.endswith(".png"):
        return paths
    spacing, origin = (",".join(map(str, expected[key])) for key in ("spacing_ijk", "origin_lps"))
    return [*paths, f"--spacing={spacing}", f"--origin={origin}", "--hu-offset=32768"]


def tolerance(expected):
    """12-bit JPEG is lossy, and its decoders differ."""
    return 3 if expected.get("transfer_syntax", "").endswith(".51") else 1e-3


@pytest.mark.parametrize(("name", "expected"), SCANS, ids=[f"{name}/{scan['files'][0][:20]}" for name, scan in SCANS])
def test_a_scan_has_the_expected_values_when_inspected_and_when_imported(data, command, name, expected):
    points, values = ([probe[key] for probe in expected["probes"]] for key in ("lps", "value"))
    probes = [f"--probe={x},{y},{z}" for x, y, z in [*points, (5000, 0, 0)]]

    (scan,) = command("inspect", *arguments(data, name, expected), *probes)["scans"]
    command("import", *arguments(data, name, expected), "--project", "formats")

    assert scan["shape"] == expected["shape_ijk"][::-1]
    assert scan["probes"] == pytest.approx([*values, None], abs=tolerance(expected))
    assert [scan[key] for key in ("min", "max", "mean")] == pytest.approx(
        [expected[key] for key in ("min", "max", "mean")], abs=tolerance(expected)
    )
    assert scan["calibrated"] == expected["units"].startswith("HU")
    stored = Scan.objects.get()
    volume = stored.to_acquired.volume(stored.volume())
    origins = expected.get("slice_origins_lps", [expected["origin_lps"]])
    assert np.allclose(scan["slice_origins_lps"][: len(origins)], origins, atol=1e-3)
    assert np.allclose(volume.grid.origins, scan["slice_origins_lps"])
    indices, inside = stored.grid.nearest_voxels(points)
    assert inside.all()
    assert stored.volume().voxels[tuple(indices.T)] == pytest.approx(values, abs=tolerance(expected))


@pytest.mark.parametrize("name", [name for name in CASES if name != "transfer-syntaxes"])
def test_a_whole_case_gives_its_scans_and_masks_and_a_reason_for_every_other_file(data, command, name):
    case, folder = CASES[name], data / "formats" / name
    x_rays = [each for each in case["not_volumes"] if each["why"] == "2D X-ray"]

    result = command("inspect", folder)

    assert len(result["scans"]) == case["importable_volumes"] + len(x_rays)
    reasons = {str(Path(each["path"]).relative_to(folder)): each["reason"] for each in result["skipped"]}
    causes = {file: each["why"] for each in case["not_volumes"] if each not in x_rays for file in each["files"]}
    assert reasons.keys() == causes.keys()
    assert all(cause.split()[-1] in reasons[file] for file, cause in causes.items())
    masks = {str(Path(each["path"]).relative_to(folder)): each["segments"] for each in result["masks"]}
    for mask in case["segmentations"]:
        for ours, theirs in zip(masks[mask["file"]], mask["segments"], strict=True):
            assert (ours["name"], ours["voxels"]) == (theirs.get("label", ""), theirs["voxels"])
            assert ours["centroid_lps"] == pytest.approx(theirs["centroid_lps"], abs=0.01)


@pytest.mark.parametrize(("name", "mask"), MASKS, ids=[f"{name}/{mask['file']}" for name, mask in MASKS])
def test_an_imported_mask_lies_where_other_readers_put_it(data, command, name, mask):
    segment = mask["segments"][-1]
    rule = f"{segment.get('label', segment.get('value'))}=Lesion"
    others = [f"--map={each.get('label', each.get('value'))}=none" for each in mask["segments"][:-1]]
    scan_files = arguments(data, name, CASES[name]["volumes"][0])

    masks = f"--masks=lesions={data / 'formats' / name / mask['file']}"
    command("import", *scan_files, "--project=formats", "--labels=lesion", masks, "--map", rule, *others)

    scan = Scan.objects.get()
    voxels = np.argwhere(read_truth(scan.readings.get(), scan.project.layer(LESIONS)) == 1)
    assert len(voxels) == segment["voxels"]
    assert scan.grid.positions(voxels).mean(axis=0) == pytest.approx(segment["centroid_lps"], abs=0.01)


@pytest.mark.parametrize(("name", "cause"), [("siemens-same-position", "one position"), ("charsets", "Not CT")])
def test_what_is_not_a_scan_is_refused_with_its_cause(data, command, name, cause):
    assert cause in command("import", data / "formats" / name, "--project", "formats", fails=True)
    assert not Project.objects.exists()


def test_x_rays_are_stored_with_bone_white_and_without_an_invented_scale(data, command):
    command("import", data / "formats/xray-monochrome1", "--project", "x-rays")

    for scan, expected in zip(Scan.objects.order_by("pk"), CASES["xray-monochrome1"]["not_volumes"], strict=True):
        assert (scan.is_xray, scan.calibrated, scan.measured) == (True, False, float(expected["PixelSpacing"][1:4]) > 0)
        for probe in expected["probes"]:
            assert scan.volume().voxels[0, probe["ij"][1], probe["ij"][0]] == pytest.approx(probe["simpleitk"], abs=1)


def test_frames_of_an_enhanced_ct_keep_their_numbers(data, command):
    command("import", data / "formats/enhanced-ct", "--project", "enhanced")

    headers = read_headers(local_path(Scan.objects.get().headers_file))

    assert [(header.ReferencedFrameNumber, header.ImagePositionPatient[2]) for header in headers] == [
        (2, -149),
        (1, -159),
    ]


def test_names_in_any_character_set_reach_the_link_table_intact(data, command, tmp_path):
    expected = CASES["charsets"]["not_volumes"]
    for number, each in enumerate(expected):
        source = dcmread(data / "formats/charsets" / each["files"][0])
        tags = {"SpecificCharacterSet": source.SpecificCharacterSet, "PatientName": source.PatientName}
        write_series(tmp_path / str(number), noise(number), series=f"1.2.{number}", PatientID=f"{number + 1}", **tags)

    command("import", tmp_path, "--project", "names")

    assert [row["patient_name"] for row in link_rows(Project.objects.get())] == [e["patient_name"] for e in expected]
    assert reidentified_headers(Scan.objects.earliest("pk"))[0].PatientName == expected[0]["patient_name"]


def test_a_chest_ct_with_blank_and_invalid_uids_gets_valid_ones_and_is_stored_head_first(data, command):
    command("import", data / "chest-dicom/P002", "--project", "chest")

    scan = Scan.objects.get()
    headers = read_headers(local_path(scan.headers_file))
    assert len({header.SOPInstanceUID for header in headers}) == scan.slices == 133
    assert all(element.value.is_valid for element in headers[0] if element.VR == "UI")
    assert np.sign(scan.grid.steps).tolist() == [[0, 0, -1], [0, 1, 0], [1, 0, 0]]
