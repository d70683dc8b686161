"""An export, imported whole into another project."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from pydicom import dcmread

from annotator.annotation.choosing_truth import settle
from annotator.annotation.finishing import finish_reading
from annotator.annotation.models import Reading
from annotator.annotation.revisions import SliceEdit, append_revision, checked_version
from annotator.annotation.truth import truth_mask, truths
from annotator.exports.manifest import plan_export
from annotator.exports.writing import export_to_folder
from annotator.projects.models import Role
from annotator.projects.services import create_project
from annotator.scans.models import Scan, Split
from imaging.layers import Label, Layer
from imaging.masks import CONFIRMED, IGNORE, pack_slice
from imaging.readers.search import find
from imaging.volume import Volume
from imaging.writers.formats import FORMATS, write_scans
from tests.annotator.imports.conftest import Importer, command  # noqa: F401
from tests.cases import LESIONS, assert_same_values, mr_volume, oblique_grid, random_case, tilted
from tests.factories import add_scan, make_user
from tests.scan_files import blocks, noise, write_nifti, write_series

LABEL_NAMES = ("+ve", "-ve", "Läsion 肺", "a\\b", "2", "background", "ignore", "Left lung", "é" * 40, "Tumour, 'core'")
SCAN_NAMES = ("case_1", "case-1", "+ve", "Müller 7", "lung mask", "007")
SITES = ("+ve", "'+ve", "Zürich, Süd", "=1+1", "", "北京")
# What has been done on a scan's first layer. Its second is finished, or absent in the last.
STATES = ("drawn", "empty", "unsure", "boxes", "not finished", "some slices")


def random_layers(rng):
    """Both have a label of the same name."""
    shared, *names = rng.permutation(LABEL_NAMES).tolist()
    return [
        Layer(name, tuple(Label(value, label, "#e69f00") for value, label in zip(values, labels, strict=True)))
        for name, labels in (("zone1", [shared, *names[:4]]), ("zone2", [*names[4:], shared]))
        for values in [rng.choice(np.arange(1, 127), len(labels), replace=False).tolist()]
    ]


def random_grid(rng, number):
    """In turn flipped and turned, tilted, and uneven."""
    degrees = rng.integers(4, size=3) * 90 + rng.uniform(-20, 20, 3)
    spacing_mm = rng.uniform([1, 0.5, 0.5], [5, 1.5, 1.5]) * rng.choice([-1, 1], 3)
    grid = oblique_grid((4, 9, 11), degrees, spacing_mm, rng.uniform(-500, 500, 3))
    return [grid, tilted(grid, 1.3), tilted(grid, 0, [1, 3, 1])][number % 3]


def draw(reading, layer, state, rng):
    shape = reading.scan.grid.shape
    marks = rng.choice([0] * 9 + layer.values[1:], shape).astype(np.uint8) * (state != "empty") | np.uint8(CONFIRMED)
    if state == "unsure":
        marks[0] = marks[2, :3] = IGNORE
    elif state in ("boxes", "some slices"):
        marks[np.s_[:, :3] if state == "boxes" else np.s_[:2]] = 0
    edits = (SliceEdit(layer.name, index, pack_slice(image)) for index, image in enumerate(marks))
    append_revision(reading, [checked_version(reading.scan, edit) for edit in edits])
    if state in ("drawn", "empty", "unsure"):
        finish_reading(reading, layers=[layer])
    settle(reading.scan)


def contrast_phases(grid, seed):
    first, second = (Volume(noise(seed + n, grid.shape), grid, sequence=x) for n, x in enumerate(["plain", "portal"]))
    return replace(first, others=(second,))


# What a project's scans are, from a grid and a seed.
KINDS = {
    "ct": lambda grid, seed: Volume(noise(seed, grid.shape), grid),
    "sequences": lambda grid, seed: mr_volume(grid, seed=seed),
    "mr": lambda grid, seed: replace(mr_volume(grid, seed=seed).others[0], sequence=""),
    "phases": contrast_phases,
}
# Six go back through the page, and the next six through the command.
ROUND_TRIPS = [
    *((name, kind) for kind in ("ct", "sequences") for name in FORMATS),
    *[("seg", "mr"), ("nnunet", "phases"), ("rtstruct", "phases")],
]


def random_project(rng, kind):
    project, reader = create_project("Source", random_layers(rng)), make_user("drawer")
    for number, (name, site, state) in enumerate(zip(SCAN_NAMES, SITES, STATES, strict=True), rng.integers(3)):
        grid = random_grid(rng, number)
        split = list(Split)[number % 3]
        scan = add_scan(project, KINDS[kind](grid, number), name=name, split=split, site=site, diagnosis=name)
        reading = Reading.objects.create(scan=scan, reader=reader, iteration=project.iteration)
        draw(reading, project.layers[0], state, rng)
        if state != STATES[-1]:
            draw(reading, project.layers[1], "drawn", rng)
    return project


def truths_of(scan):
    parts = [(scan.project.layer_by_id(part.layer_id), part) for part in truths(scan.project).filter(scan=scan)]
    return {layer.name: (truth_mask(part, layer), part.is_finished) for layer, part in parts}


def assert_same_truths(scan, again, *, in_16_bits):
    """Every voxel that comes back has the truth of the voxel it lies on, and padding has none."""
    points = again.grid.positions(np.stack(np.indices(again.grid.shape), axis=-1))
    index, inside = scan.grid.nearest_voxels(points)
    sources = tuple(index[inside].T)
    assert len(np.unique(index[inside], axis=0)) == np.prod(scan.grid.shape)
    for found, given in zip(again.volume().sequences, scan.volume().sequences, strict=True):
        assert (found.sequence, found.modality, found.calibrated) == (given.sequence, given.modality, given.calibrated)
        assert_same_values(found.voxels[:][inside], given.voxels[:][sources], in_16_bits=in_16_bits)
    before, after = truths_of(scan), truths_of(again)
    assert after.keys() == before.keys()
    for name, (mask, finished) in after.items():
        assert np.array_equal(mask[inside], before[name][0][sources])
        assert (mask[~inside] == IGNORE).all()
        assert finished == before[name][1]


@pytest.mark.parametrize(("seed", "name", "kind"), [(seed, *each) for seed, each in enumerate(ROUND_TRIPS)])
def test_every_export_comes_back_as_it_left(seed, name, kind, command, api, lead, tmp_path):  # noqa: F811
    source, out = random_project(np.random.default_rng(seed), kind), tmp_path / "out"
    export_to_folder(source, plan_export(source, name, partly_confirmed=True), out, lambda *_: None)
    project = create_project("Again", source.layers)

    if seed // len(FORMATS) % 2 == 0:
        project.memberships.create(user=lead, role=Role.LEAD)
        importer = Importer(api, project)
        importer.send(out)
        plan = importer.check()["plan"]
        assert len(plan["scans"]) == len(SCAN_NAMES)
        importer.start(plan)
    else:
        folder = {"nrrd": "segmentations", "rtstruct": "structures", "nnunet": "*{}/labels*"}.get(name, "{}")
        masks = [f"--masks={x.name}={path}" for x in source.layers for path in out.glob(folder.format(x.name))]
        command("import", out, "--project=Again", *masks, "--cases", out / "cases.csv")

    assert project.scans.count() == len(SCAN_NAMES)
    for scan in source.scans.all():
        again = project.scans.get(diagnosis=scan.diagnosis)
        assert FORMATS[name].is_dicom or (again.name, again.patient.name) == (scan.name, scan.patient.name)
        assert (again.site, again.patient.split) == (scan.site, scan.patient.split)
        assert again.measured
        assert again.plane == scan.plane or (FORMATS[name].needs_regular_grid and not scan.grid.is_regular)
        assert (again.status == Scan.Status.FINISHED) == (scan.status == Scan.Status.FINISHED)
        is_scaled = FORMATS[name].is_16_bit and any(each.has_fractions for each in scan.sequences)
        assert again.checksum == scan.checksum or is_scaled or not scan.grid.is_regular
        assert_same_truths(scan, again, in_16_bits=FORMATS[name].is_16_bit)
    with (out / "cases.csv").open(encoding="utf-8-sig") as table:
        assert not any(cell.startswith(("+", "=")) for row in csv.reader(table) for cell in row)


@pytest.mark.parametrize(("name", "folder"), [("nrrd", "segmentations"), ("seg", "{}"), ("rtstruct", "structures")])
def test_a_healthy_scan_keeps_its_empty_layer_even_without_the_manifest(name, folder, command, tmp_path):  # noqa: F811
    for part, voxels in {"images": noise(), "lungs": blocks(1), "lesions": blocks()}.items():
        write_nifti(tmp_path / part / "a.nii.gz", voxels)
    masks = [f"--masks={layer}={tmp_path / layer}" for layer in ("lungs", "lesions")]
    command("import", tmp_path / "images", "--project=Source", "--labels=lesion", *masks)
    command("export", "--project=Source", f"--format={name}", "--out", out := tmp_path / "out")
    (out / "manifest.json").unlink()

    masks = [f"--masks={layer}={out / folder.format(layer)}" for layer in ("lungs", "lesions")]
    command("import", out / "images", "--project=Again", "--labels=lesion", *masks)

    found = truths_of(Scan.objects.get(project__name="Again", status=Scan.Status.FINISHED))
    assert {layer: int(mask.sum()) for layer, (mask, _) in found.items()} == {"lungs": 3, "lesions": 0}


def test_a_healthy_scans_padding_is_no_lesion_even_without_the_manifest(command, tmp_path):  # noqa: F811
    grid = tilted(oblique_grid(), 1)
    write_scans("nifti", [random_case(grid, masks={LESIONS: np.zeros(grid.shape, np.uint8)})], tmp_path)

    command("import", tmp_path / "images", "--project=Again", "--labels=lesion", f"--masks=lesions={tmp_path}/lesions")

    mask, finished = truths_of(Scan.objects.get())["lesions"]
    assert (np.unique(mask).tolist(), np.count_nonzero(mask == 0), finished) == ([0, IGNORE], np.prod(grid.shape), True)


@pytest.mark.parametrize("name", ["seg", "rtstruct"])
@pytest.mark.parametrize("part", ["ABDOMEN", None])
def test_a_ct_that_kept_its_identifiers_is_exported_as_another_series(name, part, command, tmp_path):  # noqa: F811
    originals = list(map(dcmread, write_series(tmp_path / "a", BodyPartExamined=part)))
    masks = f"--masks=lesions={write_nifti(tmp_path / 'a.nii', blocks(1))}"
    command("import", tmp_path / "a", "--project=Kept", "--labels=lesion", "--keep-identifiers", masks)

    command("export", "--project=Kept", f"--format={name}", "--out", out := tmp_path / "out")

    copies, (mask,) = list(map(dcmread, out.glob("images/*/*"))), out.glob("*/*.dcm")
    for keyword, same in {"SOPInstanceUID": 0, "SeriesInstanceUID": 0, "StudyInstanceUID": 1}.items():
        assert len({each.get(keyword) for each in copies} & {each.get(keyword) for each in originals}) == same
    assert {each.get("BodyPartExamined") for each in copies} == {part}
    assert all(each.SOPInstanceUID.encode() in mask.read_bytes() for each in copies)
    (stored,) = command("import", "--project=Kept", f"--masks=lesions={mask}", "--as-proposals")["scans"]
    assert stored["masks"] == ["lesions"]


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
