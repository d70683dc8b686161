import gzip
import logging
import os
import shutil
import time

import pytest
from django.conf import settings
from django.db import connection
from pydicom import Dataset

from annotator.files import local_path
from annotator.imports.importing import import_paths
from annotator.imports.links import reidentified_headers
from annotator.imports.scratch import scratch_folder, sweep_scratch
from annotator.projects.models import Role
from annotator.scans.models import Scan
from imaging.header_files import read_headers
from tests.factories import client_of, make_project, make_user
from tests.scan_files import blocks, noise, write_nifti, write_series

PLANTED = {
    "PatientName": "Quixote^Alonso",
    "PatientID": "MRN99887766",
    "PatientBirthDate": "19470929",
    "AccessionNumber": "ACC55443322",
    "StudyDate": "20200417",
    "InstitutionName": "La Mancha General",
    "ReferringPhysicianName": "Panza^Sancho",
    "SeriesDescription": "Lung 1.0 Quixote",
    "ImageComments": "seen with Dulcinea",
    "StudyInstanceUID": "1.2.840.99887766",
    "FrameOfReferenceUID": "Rocinante-not-a-uid",
}
SECRETS = ["quixote", "alonso", "99887766", "19470929", "1947-09-29", "55443322", "20200417", "2020-04-17"]
SECRETS += ["la mancha", "sancho", "dulcinea", "rocinante", "windmill"]


def hide_more(header):
    header.private_block(0x0029, "Vendor", create=True).add_new(1, "LO", "Quixote")
    header.OtherPatientIDsSequence = [Dataset()]
    header.OtherPatientIDsSequence[0].PatientID = "MRN99887766"


@pytest.fixture
def disc(tmp_path):
    """A series with identifiers in its headers and file names, a damaged file, and a table that names the patient."""
    folder = tmp_path / "disc"
    write_series(folder / "Quixote_Alonso", prefix="windmill", edit=hide_more, **PLANTED)
    (folder / "Quixote.dcm").write_bytes(bytes(128) + b"DICM Quixote")
    (folder / "cases.csv").write_text("case,patient,site\nACC55443322,Alonso Quixote,North\n")
    return folder


def secrets_in(folder, since=0):
    """`since` spares reading what other tests left in the same folder."""
    found = set()
    for path in folder.rglob("*"):
        content = path.read_bytes() if path.is_file() and path.stat().st_mtime >= since else b""
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        found |= {(secret, path.name) for secret in SECRETS if secret.encode() in (content + bytes(path)).lower()}
    return found


def test_the_search_for_identifiers_finds_them_where_they_are_kept(installation, disc):
    installation.run("import", disc, "--project=open", "--keep-identifiers")

    assert {secret for secret, _ in secrets_in(installation.home)} >= {"quixote", "99887766", "19470929", "dulcinea"}


def test_a_command_leaves_no_identifier_in_the_data_folder_or_an_export_and_the_source_untouched(installation, disc):
    archive = shutil.make_archive(disc / "Quixote", "zip", disc / "Quixote_Alonso")
    mask = write_nifti(disc / "Quixote_mask.nii", blocks(1))
    before = {path: path.read_bytes() for path in disc.rglob("*") if path.is_file()}

    installation.run(
        "import",
        archive,
        disc / "Quixote.dcm",
        "--project=p",
        f"--cases={disc / 'cases.csv'}",
        f"--masks=lesions={mask}",
    )
    installation.run("export", "--project=p", "--format=seg", "--out", installation.home / "exported")

    assert list(installation.home.glob("exported/**/*.dcm"))
    assert secrets_in(installation.home) == set()
    assert before == {path: path.read_bytes() for path in disc.rglob("*") if path.is_file()}


def test_an_upload_leaves_no_identifier_readable_at_any_step(transactional_db, project, disc, importer, caplog):
    caplog.set_level(logging.DEBUG)
    began = disc.stat().st_mtime
    of_other_tests = set(settings.HOME.glob("files/uploads/*/*"))

    importer.send(disc)
    assert secrets_in(settings.HOME, began) == set()
    plan = importer.check()["plan"]
    assert secrets_in(settings.HOME, began) == set()
    report = importer.start(plan)["report"]

    assert "Quixote.dcm" in report["skipped"][0]["path"]
    assert Scan.objects.values_list("site", "description").get() == ("North", "Lung 1.0")
    assert secrets_in(settings.HOME, began) == set()
    assert {*settings.HOME.glob("files/uploads/*/*"), *settings.HOME.glob("scratch/*")} <= of_other_tests
    with connection.cursor() as cursor:
        rows = [
            (cursor.execute(f'SELECT * FROM "{name}"'), cursor.fetchall())
            for name in connection.introspection.table_names()
        ]
    assert not [secret for secret in SECRETS if secret in f"{rows} {caplog.text}".lower()]


def test_the_link_table_is_for_administrators_alone(project, lead, disc):
    import_paths(project, [disc])
    administrator = client_of(make_user("administrator", is_superuser=True))
    page, download = f"/projects/{project.pk}/import/links/", f"/api/projects/{project.pk}/links/"

    for user in (lead, make_user("reader", project, Role.READER)):
        assert [client_of(user).get(url).status_code for url in (page, download)] == [403, 403]
    shown = administrator.get(page).text
    assert [text for text in ("Quixote, Alonso", "1947-09-29", "2020-04-17") if text not in shown] == []
    assert "^" not in shown
    assert b"Quixote" not in administrator.post(page, {"search": "nobody"}, format="multipart").content
    row = b"".join(administrator.get(download).streaming_content).decode().splitlines()[1]
    assert f"{Scan.objects.get().name},MRN99887766,Quixote^Alonso,19470929,ACC55443322,20200417" in row.replace('"', "")


def test_a_result_can_be_given_its_patient_and_study_back(project, disc):
    import_paths(project, [disc])

    headers = reidentified_headers(Scan.objects.get())

    assert [header.SOPInstanceUID for header in headers] == [f"1.2.3.4.{number}" for number in (1, 2, 3, 4)]
    for keyword in ("PatientName", "PatientID", "AccessionNumber", "StudyDate", "StudyInstanceUID"):
        assert headers[0].get(keyword) == PLANTED[keyword]
    assert "PatientIdentityRemoved" not in headers[0]


def test_a_study_has_the_same_pseudonym_and_uid_in_every_import(project, tmp_path):
    for number, target in enumerate((project, project, make_project("Other"))):
        import_paths(target, write_series(tmp_path / str(number), noise(number), series=f"1.2.{number}"))

    headers = [read_headers(local_path(scan.headers_file))[0] for scan in Scan.objects.all()]

    assert len({(header.PatientID, header.StudyInstanceUID) for header in headers}) == 1
    assert len({header.SeriesInstanceUID for header in headers}) == 3


def test_what_a_killed_worker_unpacked_is_swept_away_but_not_what_is_in_use():
    with scratch_folder() as in_use:
        left = in_use.parent / "left"
        left.mkdir()
        for folder in (in_use, left):
            os.utime(folder, (0, time.time() - 60))

        sweep_scratch()

        assert (in_use.exists(), left.exists()) == (True, False)
