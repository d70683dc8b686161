"""Who is one patient, and that nothing beside a pseudonym says who it is."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from itertools import count

import pytest
from django.apps import apps
from django.db import connection

from annotator.imports import storing
from annotator.imports.importing import import_paths
from annotator.imports.links import link_rows
from annotator.imports.models import Import, Link
from annotator.imports.scratch import scratch_folder
from annotator.imports.sealing import pseudonyms, seal, unseal
from annotator.projects.models import Project
from annotator.scans.models import Patient, Scan
from imaging.deidentify.pseudonyms import PSEUDONYM
from imaging.header_files import read_headers
from tests.factories import make_project
from tests.scan_files import blocks, noise, write_nifti, write_series

ANN = {"PatientID": "4711", "IssuerOfPatientID": "NORTH", "PatientName": "Müller^Ann", "PatientBirthDate": "19500203"}
BOB = {"PatientID": "4711", "IssuerOfPatientID": "SOUTH", "PatientName": "Stone^Bob", "PatientBirthDate": "19880505"}


@pytest.fixture
def visit(tmp_path):
    """Writes one more study with these tags, into the folder visit0, visit1 and so on."""
    numbers = count()

    def write(tags):
        number = next(numbers)
        folder, study = tmp_path / f"visit{number}", {"StudyInstanceUID": f"1.5.{number}"}
        write_series(folder, noise(number), series=f"1.2.{number}", **study | tags)
        return folder

    return write


def table(folder, text):
    (folder / "cases.csv").write_text(text)
    return f"--cases={folder / 'cases.csv'}"


def patients():
    return list(Scan.objects.order_by("pk").values_list("patient__name", flat=True))


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"IssuerOfPatientID": "SOUTH"}, "issuer"),
        ({"PatientBirthDate": "19500204"}, "birth date"),
        ({"PatientName": "Müller^Bea"}, "name"),
    ],
)
def test_one_number_with_another_issuer_birth_date_or_name_is_another_person(project, visit, change, field):
    reports = [import_paths(project, [visit(tags)]) for tags in (ANN, ANN | change, ANN, ANN | change)]
    import_paths(make_project("Other"), [visit(ANN | change)])

    first, second = pseudonyms().patient("4711"), patients()[1]
    assert first != second
    assert patients() == [first, second, first, second, second]
    assert [read_headers(scan.headers_path())[0].PatientID for scan in Scan.objects.order_by("pk")] == patients()
    assert f"the same ID but differs in: {field}." in reports[1].scans[0].notes[0]


@pytest.mark.parametrize(
    "change",
    [
        {"IssuerOfPatientID": "", "PatientBirthDate": ""},
        {"PatientName": "MUELLER^ANN^^^", "IssuerOfPatientID": "north"},
        {"PatientName": "A^Muller^Dr"},
        {"PatientName": "Anonymous", "PatientBirthDate": "19000101"},
        {"PatientID": "004711"},
        {"PatientID": ""},
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_missing_field_or_another_spelling_is_the_same_person(project, visit, change, order):
    for tags in (ANN, ANN | change)[::order]:
        import_paths(project, [visit(tags)])

    assert (Scan.objects.count(), Patient.objects.count()) == (2, 1)


def test_a_header_that_fits_two_people_is_a_question(command, visit, tmp_path):
    command("import", visit(ANN), visit(BOB), "--project=p")
    unclear = visit({"PatientID": "4711"})
    write_nifti(tmp_path / "other/ct.nii.gz", noise(9))

    assert "fits several people" in command("import", unclear, "--project=p", fails=True)
    by_number = table(tmp_path, "case,patient\nct,4711\n")
    assert "several people" in command("import", tmp_path / "other", "--project=p", by_number, fails=True)
    command("import", unclear, "--project=p", table(tmp_path, f"case,patient\nvisit2,{patients()[1]}\n"))
    command("import", visit({"PatientID": "4711", "StudyInstanceUID": "1.5.0"}), "--project=p")

    ann, bob, *rest = patients()
    assert rest == [bob, ann]


@pytest.mark.parametrize("options", [[], ["--keep-identifiers"]])
def test_a_table_that_repeats_the_number_does_not_join_two_people(command, visit, tmp_path, options):
    folders = visit(ANN), visit(BOB)
    for _ in range(2):
        cases = table(tmp_path, "case,patient\nvisit0,4711\nvisit1,4711\n")
        command("import", *folders, "--project=p", cases, *options)
        assert len(set(patients())) == 2

    command("import", "--project=p", table(tmp_path, "case,patient\nvisit0,married\nvisit1,married\n"))

    assert Patient.objects.count() == 1


def test_two_people_with_one_number_may_have_two_splits(command, visit, tmp_path):
    command("import", visit(ANN), visit(BOB), "--project=p", table(tmp_path, "case,split\nvisit0,test\nvisit1,train\n"))

    assert sorted(Patient.objects.values_list("split", flat=True)) == ["test", "train"]


def test_people_who_were_stored_under_one_pseudonym_keep_it(project, visit):
    import_paths(project, [visit(ANN), visit(ANN)])
    for link, tags in zip(Link.objects.order_by("pk"), (ANN, BOB), strict=True):
        origin = unseal(link.origin)
        del origin["pseudonym"]
        Link.objects.filter(pk=link.pk).update(origin=seal(origin | {"header": origin["header"] | tags}))

    import_paths(project, [visit(BOB), visit(ANN)])

    assert patients() == [pseudonyms().patient("4711")] * 4


@pytest.mark.parametrize("options", [[], ["--hide-file-names"]])
def test_a_number_with_and_without_zeros_is_one_patient_in_one_table_and_the_next(command, tmp_path, options):
    files = [write_nifti(tmp_path / f"{name}.nii", noise(seed)) for seed, name in enumerate("abc")]

    command("import", *files[:2], "--project=p", table(tmp_path, "case,patient,split\na,007,test\nb,7,\n"), *options)
    command("import", files[2], "--project=p", table(tmp_path, "case,patient\nc,07\n"))

    assert list(Scan.objects.values_list("patient__split", flat=True)) == ["test"] * 3
    assert Patient.objects.count() == 1


@pytest.mark.parametrize("steps", [["both"], ["volumes", "dicom"], ["dicom", "volumes"], ["bare", "table"]])
def test_a_number_in_the_table_or_a_file_name_does_not_undo_a_pseudonym(command, visit, tmp_path, steps):
    dicom, volumes = visit({"PatientID": "MRN5550123"}), tmp_path / "volumes"
    for seed, name in enumerate(("baseline", "mrn5550123_later"), start=5):
        write_nifti(volumes / f"{name}.nii", noise(seed))
    cases = table(tmp_path, "case,patient\nbaseline,MRN5550123\nmrn5550123_later,MRN5550123\nvisit0,MRN5550123\n")
    given = {"both": [volumes, dicom, cases], "volumes": [volumes, cases], "dicom": [dicom]}
    for step in steps:
        command("import", "--project=p", *(given | {"bare": [volumes, dicom], "table": [cases]})[step])
    for name in ("baseline", "mrn5550123_later"):
        write_nifti(tmp_path / f"masks/{name}.nii", blocks(1, 2))
    command("import", "--project=p", f"--masks=lesions={tmp_path / 'masks'}")
    command("export", "--project=p", "--format=nifti", "--out", tmp_path / "out")

    assert patients() == [pseudonyms().patient("MRN5550123")] * 3
    assert Scan.objects.filter(status="finished").count() == 2
    assert Scan.objects.filter(name="baseline").exists()
    exported = [bytes(path) + path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert exported
    assert not [content for content in exported if b"5550123" in content]


def test_upgrading_hides_a_number_that_stands_beside_a_pseudonym(project, visit, tmp_path):
    files = [write_nifti(tmp_path / f"{name}.nii", noise(seed)) for seed, name in enumerate(("4711_a", "b"), start=5)]
    import_paths(project, [visit(ANN), *files])
    patient = Patient.objects.get(name=pseudonyms().patient("4711"))
    Scan.objects.filter(name="4711_a").update(patient=patient)
    Patient.objects.filter(pk=patient.pk).update(name="4711")

    import_module("annotator.imports.migrations.0002_hide_patient_numbers").hide_numbers(apps)

    assert set(patients()) == {patient.name, "b"}
    assert [bool(PSEUDONYM.fullmatch(scan.name)) for scan in patient.scans.all()] == [True, True]


def test_hidden_file_names_still_take_masks_and_a_table_later(command, tmp_path):
    for seed, name in enumerate(("Smith_John", "Jones_Mary")):
        write_nifti(tmp_path / f"scans/{name}.nii.gz", noise(seed))
    write_nifti(tmp_path / "masks/Jones_Mary.nii.gz", blocks(1))
    command("import", tmp_path / "scans", "--project=p", "--labels=lesion", "--hide-file-names")

    cases = table(tmp_path, "case,patient,site\nJones_Mary,Mary Jones,North\n")
    command("import", "--project=p", f"--masks=lesions={tmp_path / 'masks'}", cases)
    command("import", tmp_path / "scans", "--project=plain")

    project = Project.objects.get(name="p")
    names = [name for row in project.scans.values_list("name", "patient__name") for name in row]
    assert all(map(PSEUDONYM.fullmatch, names))
    (row,) = [row for row in link_rows(project) if row["source"].endswith("Jones_Mary.nii.gz")]
    assert project.scans.get(site="North", status="finished").name == row["scan"]
    assert row["table_patient"] == "Mary Jones"
    assert Scan.objects.filter(project__name="plain", name="Smith_John").exists()
    assert "in its settings" in command("import", tmp_path, "--project=plain", "--hide-file-names", fails=True)


@pytest.mark.parametrize("hide_file_names", [False, True])
def test_the_page_shows_whose_files_they_are_only_while_choosing(importer, api, project, tmp_path, hide_file_names):
    api.patch(f"/api/projects/{project.pk}/", {"hide_file_names": hide_file_names})
    write_series(tmp_path / "Quixote/lung", ConvolutionKernel="B70f", SeriesDescription="Lung")
    write_series(tmp_path / "Quixote/soft", noise(1), series="1.2.8", ConvolutionKernel="B31f")
    write_nifti(tmp_path / "Panza.nii", noise(2))
    write_nifti(tmp_path / "Panza_lesion.nii", blocks(2))
    importer.send(tmp_path)
    plan = importer.check()["plan"]

    done = importer.start(plan)

    shown = json.dumps([done, api.get(f"/api/projects/{project.pk}/jobs/").json()])
    assert ("Quixote" in shown, "Panza" in shown) == (False, not hide_file_names)
    assert {scan["name"] for scan in done["report"]["scans"]} == set(Scan.objects.values_list("name", flat=True))
    assert sum(len(scan["mask_files"]) for scan in done["report"]["scans"]) == 1
    assert "soft/" in done["report"]["skipped"][0]["path"]
    Import.objects.update(plan=seal(plan), report=None)
    assert api.get(importer.url).json()["plan"] is None


def test_the_link_table_names_no_scratch_folder(project):
    with scratch_folder() as folder:
        write_series(folder)
        import_paths(project, [folder])

    assert [row["source"] for row in link_rows(project)] == ["PACS"]


@pytest.mark.parametrize("as_dicom", [True, False])
def test_imports_at_the_same_time_keep_people_apart(transactional_db, project, visit, tmp_path, monkeypatch, as_dicom):
    files = [write_nifti(tmp_path / f"{site}/001.nii", noise(seed)) for seed, site in enumerate(("oslo", "bonn"))]
    one, other = (visit(ANN), visit(BOB)) if as_dicom else files
    store_scan, second = storing.store_scan, []

    def import_other():
        try:
            import_paths(Project.objects.get(), [other])
        finally:
            connection.close()

    def store_after_the_other_has_had_its_chance(*arguments, **details):
        if not second:
            second.append(pool.submit(import_other))
            wait(second, timeout=1)
        return store_scan(*arguments, **details)

    monkeypatch.setattr(storing, "store_scan", store_after_the_other_has_had_its_chance)
    with ThreadPoolExecutor(1) as pool:
        import_paths(project, [one])
    second[0].result()

    assert len(set(patients())) == 2
