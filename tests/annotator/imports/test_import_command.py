import shutil

import numpy as np
import pytest
from PIL import Image

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Proposal, Reading, Revision
from annotator.annotation.proposals import proposal_mask
from annotator.diagnosis.models import Features
from annotator.files import local_path, store_file
from annotator.projects.models import Project
from annotator.reports.models import Study
from annotator.scans.models import Patient, Scan
from imaging.header_files import read_headers
from imaging.layers import LESIONS, LUNGS
from imaging.masks import IGNORE
from tests.factories import add_scan, make_project, phantom_case
from tests.scan_files import GRID, blocks, noise, write_nifti, write_series


def truth(name, layer=LESIONS):
    """A scan's confirmed mask, in the order in which the scan came."""
    scan = Scan.objects.get(name=name) if name else Scan.objects.get()
    return scan.to_acquired.array(read_truth(scan.readings.get(), scan.project.layer(layer)))


def splits():
    return dict(Scan.objects.values_list("name", "patient__split"))


@pytest.fixture
def study(tmp_path):
    """Three scans; the mask of scan n has n blocks."""
    for number in (1, 2, 10):
        write_nifti(tmp_path / f"images/case_{number}.nii.gz", noise(number))
        write_nifti(tmp_path / f"drawn/case_{number}.nii.gz", blocks(*[1] * number))
    return tmp_path


def with_masks(study, *more):
    return ["import", study / "images", "--project=p", f"--masks=lesions={study / 'drawn'}", *more]


def write_table(folder, text):
    (folder / "cases.csv").write_text(text)
    return f"--cases={folder / 'cases.csv'}"


def test_scans_masks_and_the_case_table_come_in_together(command, study):
    cases = write_table(
        study, "case,patient,site,split,diagnosis\ncase_1,a,North,test,COVID\ncase_2,a,,,\ncase_10,b,,train,\n"
    )

    command(*with_masks(study, cases))

    assert splits() == {"case_1": "test", "case_2": "test", "case_10": "train"}
    assert Scan.objects.values_list("site", "diagnosis", "status").get(name="case_1") == ("North", "COVID", "finished")
    assert all(np.array_equal(truth(f"case_{number}"), blocks(*[1] * number)) for number in (1, 2, 10))
    assert read_truth(Reading.objects.first(), Project.objects.get().layer(LUNGS)) is None


def test_importing_twice_adds_nothing_even_under_other_names(command, study):
    command(*with_masks(study))
    shutil.make_archive(study / "again", "zip", study / "images")
    shutil.copy(study / "images/case_1.nii.gz", study / "renamed.nii.gz")

    again = command(*with_masks(study))
    command("import", study / "again.zip", study / "renamed.nii.gz", "--project=p")

    assert again["summary"] == "Nothing changed. The project already had 3 scans."
    assert (Scan.objects.count(), Patient.objects.count(), Revision.objects.count()) == (3, 3, 3)


def test_an_unreadable_file_is_named_and_the_rest_import(command, study):
    path = study / "images/case_2.nii.gz"
    path.write_bytes(path.read_bytes()[:-200])

    result = command("import", study / "images", "--project=p")

    assert sorted(splits()) == ["case_1", "case_10"]
    assert [(each["path"], each["reason"]) for each in result["skipped"]] == [
        (str(path), "The NIfTI file is damaged or cut short.")
    ]
    assert Patient.objects.count() == 2


def test_masks_among_the_scans_are_not_taken_unasked(command, study):
    result = command("import", study, "--project=p")

    assert (Scan.objects.count(), Reading.objects.count()) == (3, 0)
    assert all("--masks" in each["reason"] for each in result["skipped"])


@pytest.mark.parametrize(
    ("scan", "mask"),
    [
        ("imagesTr/lung_00{}_0000.nii.gz", "labelsTr/lung_00{}.nii.gz"),
        ("imagesTr/{}x_0000.nii.gz", "labelsTr/{}x.nii.gz"),
        ("volume-{}.nii", "segmentation-{}.nii"),
        ("s{}/ct.nii.gz", "s{}/segmentations/drawn.nii.gz"),
        ("ct/study_{}.nii", "masks/study_{}_reader.nii"),
        ("p{}/Thorax.nii", "p{}/masks/Segmentation.nii"),
    ],
)
def test_masks_find_their_scans_in_the_usual_layouts(command, tmp_path, scan, mask):
    for number in (1, 2):
        write_nifti(tmp_path / scan.format(number), noise(number))
        write_nifti(tmp_path / mask.format(number), blocks(*[1] * number))

    command("import", tmp_path, "--project=p", f"--masks=lesions={tmp_path}")

    names = Scan.objects.order_by("pk").values_list("name", flat=True)
    assert [truth(name).sum() for name in names] == [3, 6]


def test_other_scans_masks_are_not_given_to_the_one_scan_imported(command, study):
    result = command("import", study / "images/case_1.nii.gz", "--project=p", f"--masks=lesions={study / 'drawn'}")

    assert np.array_equal(truth("case_1"), blocks(1))
    assert len(result["skipped"]) == 2


def test_a_scans_only_mask_in_the_wrong_place_stops_the_import(command, study):
    write_nifti(study / "mask.nii", blocks(1), GRID.axial(GRID.shape, (1, 1, 1)))
    asked = ["import", study / "images/case_1.nii.gz", "--project=p", f"--masks=lesions={study / 'mask.nii'}"]

    assert "elsewhere in the patient" in command(*asked, fails=True)
    assert not Project.objects.exists()


def test_binary_lesions_are_not_passed_off_as_ground_glass(command, study):
    one_scan = ["import", study / "images/case_1.nii.gz", *with_masks(study)[2:]]
    for asked in (one_scan, with_masks(study)):
        assert "--map" in command(*asked, "--labels=covid", fails=True)
    assert not Project.objects.exists()

    result = command(*with_masks(study, "--labels=covid", "--map=lesions:1=consolidation"))

    assert np.array_equal(truth("case_1"), blocks(2))
    assert "took 1 as Consolidation" in result["notes"][0]


def test_binary_lungs_do_not_cost_a_new_project_its_kinds_of_lesion(command, tmp_path):
    for name, voxels in {"ct": noise(), "a": blocks(1), "b": blocks(1, 2)}.items():
        write_nifti(tmp_path / f"{name}.nii", voxels)

    masks = f"--masks=lungs={tmp_path / 'a.nii'}", f"--masks=lesions={tmp_path / 'b.nii'}"
    command("import", tmp_path / "ct.nii", "--project=p", *masks)

    assert np.array_equal(truth("ct"), blocks(1, 2))


def test_two_readers_masks_of_one_scan_are_not_united_silently(command, study):
    write_nifti(study / "drawn/case_1_reader2.nii.gz", blocks(0, 1))

    assert "case_1_reader2.nii.gz" in command(*with_masks(study), fails=True)
    result = command(*with_masks(study, "--as-proposals"))

    assert [scan["name"] for scan in result["scans"] if "united" in str(scan["notes"])] == ["case_1"]


def test_a_series_with_icons_and_overlays_imports_without_them(command, tmp_path):
    def with_overlay(header):
        header.add_new(0x60003000, "OW", b"Smith." * 700)

    write_series(tmp_path, edit=with_overlay, ImageComments="Smith " * 300)

    command("import", tmp_path, "--project=p")

    assert "Smith" not in str([str(header) for header in read_headers(local_path(Scan.objects.get().headers_file))])


@pytest.mark.parametrize("numbering", [[0, 1, 1], [0, 2, 1], [0, 1, 2]])
def test_lungs_get_the_right_sides_however_they_were_numbered(command, tmp_path, numbering):
    volume, masks = phantom_case()
    write_nifti(tmp_path / "ct.nii", volume.voxels, volume.grid)
    write_nifti(tmp_path / "m.nii", np.array(numbering, np.uint8)[masks[LUNGS]], volume.grid)

    command("import", tmp_path / "ct.nii", "--project=p", "--labels=covid", f"--masks=lungs={tmp_path / 'm.nii'}")

    assert np.array_equal(truth("ct", LUNGS), masks[LUNGS])


def test_masks_can_be_proposals(command, study):
    for _ in range(2):
        command(*with_masks(study, "--as-proposals"))

    proposal = Proposal.objects.get(scan__name="case_2", source=Proposal.Source.IMPORTED)
    assert np.array_equal(proposal.scan.to_acquired.array(proposal_mask(proposal.scan, proposal)), blocks(1, 1))
    assert not Reading.objects.exists()


def test_slices_of_a_stack_without_a_mask_picture_are_unreviewed(command, tmp_path):
    for folder, images in {"ct": (noise() + 1024).astype(np.uint16), "drawn": blocks(255)[:2]}.items():
        (tmp_path / folder).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / folder / f"{number}.png")

    command("import", tmp_path / "ct", "--project=p", "--spacing=1,1,2", f"--masks=lesions={tmp_path / 'drawn'}")

    assert np.array_equal(truth("ct")[:2], blocks(1)[:2])
    assert (truth("ct")[2:] == IGNORE).all()


def test_masks_and_a_table_reach_a_pseudonymous_scan_by_its_original_name(command, tmp_path):
    write_series(tmp_path / "Smith_7")
    write_series(tmp_path / "Jones_8", noise(1), series="1.2.8", PatientID="other")
    command("import", tmp_path, "--project=p", "--labels=lesion")
    write_nifti(tmp_path / "later/Smith_7.nii.gz", blocks(1))

    table = write_table(tmp_path, "case,diagnosis,split\nMRN-4711,COVID,test\n")
    command("import", "--project=p", f"--masks=lesions={tmp_path / 'later'}", table)

    scan = Scan.objects.get(diagnosis="COVID", patient__split="test")
    assert np.array_equal(truth(scan.name), blocks(1))


def test_a_later_table_joins_two_scans_under_one_patient_with_their_files(command, study):
    command(*with_masks(study, "--as-proposals"))
    for scan in Scan.objects.all():
        Features.objects.create(scan=scan, file=store_file(scan.patient.folder, ".npy", lambda file: file.write(b"0")))

    command("import", "--project=p", write_table(study, "case,patient\ncase_1,a\ncase_2,a\n"))

    patient = Patient.objects.get(name="a")
    assert (Patient.objects.count(), patient.scans.count()) == (2, 2)
    for scan in patient.scans.all():
        files = (scan.voxels_file, scan.proposals.get().file, Features.objects.get(scan=scan).file)
        assert all(file.startswith(patient.folder) for file in files)
    assert np.array_equal(scan.to_acquired.array(scan.volume().voxels), noise(int(scan.name[-1])))


def test_a_table_keeps_a_patient_tied_to_their_copy_in_a_simulated_study(command, study):
    command("import", study / "images", "--project=p")
    scan, simulated = Scan.objects.get(name="case_1"), make_project("Simulated")
    Study.objects.create(project=simulated, source=scan.project)
    copy = add_scan(simulated, scan.volume(), name="case_1")

    command("import", "--project=p", write_table(study, "case,patient\ncase_1,a\n"))
    refusal = command("import", "--project=p", write_table(study, "case,patient\ncase_1,case_2\n"), fails=True)

    assert Patient.objects.get(scans=copy).name == "a"
    assert "A simulated study has used case_1" in refusal


def test_a_table_cannot_move_a_patient_who_has_been_trained_on(command, study):
    command("import", study / "images", "--project=p")
    Patient.objects.update(split_fixed=True)

    table = write_table(study, "case,split\ncase_1,test\n")

    assert "that split is fixed" in command("import", "--project=p", table, fails=True)
    assert splits()["case_1"] == "train"


def test_scans_of_one_dicom_patient_cannot_be_given_two_splits(command, tmp_path):
    write_series(tmp_path / "first")
    write_series(tmp_path / "second", noise(1), series="1.2.8")
    table = write_table(tmp_path, "case,split\nfirst,test\nsecond,train\n")

    assert "Lines 2 and 3" in command("import", tmp_path, "--project=p", table, fails=True)


def test_a_patient_is_recognised_at_the_next_import_with_a_table_or_without(command, tmp_path):
    for number in range(3):
        write_series(tmp_path / f"visit{number}", noise(number), series=f"1.2.{number}")

    command("import", tmp_path / "visit0", "--project=p")
    command("import", tmp_path / "visit1", "--project=p", write_table(tmp_path, "case,patient\nvisit1,study-9\n"))
    command("import", tmp_path / "visit2", "--project=p")

    name = Patient.objects.get().name
    assert sorted(splits()) == [name, f"{name}-2", f"{name}-3"]


def test_anonymous_is_not_one_patient(command, tmp_path):
    for number in range(2):
        tags = {"PatientID": "Anonymous", "PatientName": "ANON^^", "StudyInstanceUID": f"1.5.{number}"}
        write_series(tmp_path / str(number), noise(number), series=f"1.2.{number}", **tags)

    command("import", tmp_path, "--project=p")

    assert Patient.objects.count() == 2


@pytest.mark.parametrize(
    ("options", "kernels"), [([], ["B70f"]), (["--series=soft"], ["B31f"]), (["--series=all"], ["B31f", "B70f"])]
)
def test_the_lung_series_is_imported_unless_others_are_asked_for(command, tmp_path, options, kernels):
    write_series(tmp_path / "soft", ConvolutionKernel="B31f")
    write_series(tmp_path / "sharp", noise(1), series="1.2.8", ConvolutionKernel="B70f")

    result = command("import", tmp_path, "--project=p", *options)

    assert sorted(Scan.objects.values_list("kernel", flat=True)) == kernels
    assert len(result["skipped"]) == 4 * (2 - len(kernels))


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--labels=covid", "other labels"),
        ("--masks=liver=.", "no layer 'liver'"),
        ("--masks=liver", "LAYER=PATH"),
        ("--map=9=Lesion", "No mask has"),
        ("--map=1=Tumour", "no label 'Tumour'"),
        ("--series=nine", "no series 'nine'"),
        ("--keep-identifiers", "in its settings"),
    ],
)
def test_a_mistaken_option_is_refused_before_anything_is_stored(command, study, option, cause):
    command("import", study / "images/case_1.nii.gz", "--project=p", "--labels=lesion")

    assert cause in command(*with_masks(study, option), fails=True)
    assert Scan.objects.count() == 1
