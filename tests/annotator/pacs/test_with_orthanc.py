from collections import Counter
from io import BytesIO

import highdicom
import numpy as np
import pytest
from django.conf import settings
from playwright.sync_api import expect
from pydicom import dcmread

from annotator.administration.label_changes import merge_label
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.truth import truths
from annotator.audit.models import Event
from annotator.imports.importing import import_paths
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.pacs import queries
from annotator.pacs.models import Server
from imaging.grid import Grid
from tests.factories import log_in, run_jobs
from tests.orthanc import ACCOUNT
from tests.scan_files import mr_image, signal
from tests.services import Nginx
from tests.teamwork import read


@pytest.fixture
def url(transactional_db, project, archive):
    return f"/api/projects/{project.pk}/pacs/{archive.server_for(project).pk}/"


def outcome(response):
    run_jobs(Queue.IMPORTS, Queue.EXPORTS)
    return Job.objects.get(pk=response.json()["id"])


def retrieve(api, url, *series):
    chosen = [{"study_uid": images[0].StudyInstanceUID, "series_uid": images[0].SeriesInstanceUID} for images in series]
    return outcome(api.post(f"{url}retrieve/", {"series": chosen}))


def finish(scan, label=2):
    mask = np.zeros(scan.grid.shape, np.uint8)
    mask[1, 10:20, 5:9] = label
    store_confirmed(scan, {"lesions": mask}, source=Reading.Source.IMPORTED)
    return mask


def found(api, url, **search):
    answer = api.post(f"{url}studies/", search).json()
    return [study["accession_number"] for study in answer["studies"]], answer["complete"]


def test_a_search_finds_every_match_and_filters_as_a_person_would_ask(api, url, archive):
    for day in range(1, 6):
        archive.add_series(AccessionNumber=f"A{day}", StudyDate=f"2024010{day}")
    archive.add_series(AccessionNumber="B", PatientName="Okafor^Ben", PatientID="9", StudyDate="20230101")

    assert found(api, url) == (["A5", "A4", "A3", "A2", "A1", "B"], True)
    assert found(api, url, patient_name="quill, Zel", from_date="2024-01-04") == (["A5", "A4"], True)
    assert found(api, url, patient_id="9") == found(api, url, to_date="2023-12-31") == (["B"], True)
    assert found(api, url, accession_number="A2&limit=0") == found(api, url, modality="DX") == ([], True)
    first_four = queries.studies(Server.objects.get(), {}, limit=4)
    assert (len(first_four.rows), first_four.complete) == (4, False)


def test_names_and_numbers_with_accents_or_punctuation_find_their_patient_and_no_other(api, url, archive):
    people = {
        "A/1": ("O'Neil^Pat", "12/345"),
        "B 2": ("Müller^Jörg", "12 345"),
        "C#3": ("Miller^Jo", "12-345"),
        "D+4": ("van der Berg^Zoë", "12+345&[6]"),
    }
    for number, (name, patient) in people.items():
        tags = {"PatientName": name, "PatientID": patient, "AccessionNumber": number}
        archive.add_series(2, SpecificCharacterSet="ISO_IR 192", **tags)

    for number, (name, patient) in people.items():
        searches = [{"patient_name": name}, {"patient_id": patient}, {"accession_number": number}]
        assert [found(api, url, **search) for search in searches] == [([number], True)] * 3
    assert found(api, url, patient_name="mül, j") == found(api, url, patient_name="MU\u0308LLER") == (["B 2"], True)
    assert found(api, url, patient_name="Möller") == found(api, url, patient_id="12 34") == ([], True)


def test_a_pacs_behind_tls_is_trusted_by_its_certificate_and_addressed_with_its_port(
    admin_api, url, archive, project, program, monkeypatch
):
    program("nginx")
    images = archive.add_series()
    with Nginx(archive.url, 'if ($http_host !~ ":") { return 421; }') as proxy:
        Server.objects.update(url=f"{proxy.url}/dicom-web")
        assert "Is its certificate trusted?" in retrieve(admin_api, url, images).message
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", proxy.certificate)

        assert retrieve(admin_api, url, images).message == "Imported 1 scan."
        finish(project.scans.get())
        assert outcome(admin_api.post(f"{url}send/")).message == "Sent the masks of 1 scan to Radiology."


def test_an_answer_that_orthanc_cuts_short_without_a_warning_is_not_called_complete(api, project, start_archive):
    with start_archive(LimitFindResults=3) as archive:
        for day in range(1, 8):
            archive.add_series(StudyDate=f"2024010{day}")

        listed, complete = found(api, f"/api/projects/{project.pk}/pacs/{archive.server_for(project).pk}/")

    assert len(listed) > 4
    assert not complete


def test_a_retrieved_series_is_imported_once_and_leaves_no_identifier_behind(api, url, archive, project, caplog):
    images = archive.add_series()
    found(api, url, patient_name="Quillfeather")

    summaries = [retrieve(api, url, images).message for _ in range(2)]

    assert summaries[0] == "Imported 1 scan."
    assert "already had 1 scan" in summaries[1]
    assert np.array_equal(project.scans.get().volume().voxels, [image.pixel_array for image in images])
    kept = b"".join(path.read_bytes() for path in settings.HOME.rglob("*") if path.is_file()) + caplog.text.encode()
    secrets = ("Quillfeather", "MRN77120", "19570309", "ACC90417", images[0].StudyInstanceUID, ACCOUNT[1])
    assert [secret for secret in secrets if secret.encode() in kept] == []


def test_one_missing_series_does_not_stop_the_rest_and_a_retry_fetches_only_that(api, url, archive, project):
    late = archive.add_series()
    archive.empty()
    job = retrieve(api, url, late, archive.add_series())
    assert (job.state, job.message) == (
        "failed",
        "Imported 1 scan. Not imported: 1 series. Radiology no longer has the series.",
    )

    for image in late:
        archive.add(image)

    assert outcome(api.post(f"/api/jobs/{job.pk}/retry/")).message == "Imported 1 scan."
    assert project.scans.count() == 2


def test_a_seg_sent_back_attaches_to_the_original_study_and_slices(admin_api, url, archive, project):
    images = archive.add_series()
    retrieve(admin_api, url, images)
    scan = project.scans.get()
    mask = finish(scan)

    assert outcome(admin_api.post(f"{url}send/")).message == "Sent the masks of 1 scan to Radiology."

    (study,) = archive.ask("GET", "studies?expand").json()
    assert len(study["Series"]) == 2
    seg = highdicom.seg.segread(BytesIO(*archive.segmentations()))
    assert (seg.PatientName, seg.StudyDate, seg.AccessionNumber) == ("Quillfeather^Zelda", "20240105", "ACC90417")
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == images[0].SeriesInstanceUID
    assert seg.FrameOfReferenceUID == images[0].FrameOfReferenceUID
    labels = seg.get_pixels_by_source_instance([image.SOPInstanceUID for image in images], combine_segments=True)
    assert np.array_equal(labels, mask)

    assert "of 0 scans" in outcome(admin_api.post(f"{url}send/")).message
    finish(scan, label=1)
    assert "of 1 scan" in outcome(admin_api.post(f"{url}send/")).message
    assert len(archive.segmentations()) == 2


def test_a_seg_of_sagittal_mr_lies_on_the_original_slices_of_its_first_sequence(admin_api, url, archive, project):
    project.sequences = [{"name": name, "modality": "MR"} for name in ("T2", "T1")]
    project.save()
    grid = Grid.from_affine((4, 24, 20), np.array([[-1, 0, 0, 9], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]]))
    series = [
        [mr_image(signal(n, grid.shape), index, grid, f"1.2.3.{n}", SeriesDescription=name) for index in range(4)]
        for n, name in enumerate(["T2", "T1"], 1)
    ]
    for image in (*series[0], *series[1]):
        image.preamble = bytes(128)
        archive.add(image)
    assert retrieve(admin_api, url, *series).message.startswith("Imported 1 scan.")
    scan = project.scans.get()
    mask = finish(scan)

    assert outcome(admin_api.post(f"{url}send/")).message == "Sent the masks of 1 scan to Radiology."

    seg = highdicom.seg.segread(BytesIO(*archive.segmentations()))
    found = seg.get_pixels_by_source_instance(
        [image.SOPInstanceUID for image in series[0]], combine_segments=True, assert_missing_frames_are_empty=True
    )
    assert (scan.plane, seg.SourceImageSequence[0].ReferencedSOPClassUID) == ("sagittal", series[0][0].SOPClassUID)
    assert np.array_equal(found, mask[::-1])  # It was acquired from left to right.


def test_only_finished_scans_are_sent_and_then_only_the_layers_that_changed(admin_api, url, archive, project, lead):
    images = archive.add_series()
    retrieve(admin_api, url, images)
    scan = project.scans.get()

    def sent():
        outcome(admin_api.post(f"{url}send/"))
        return Counter(dcmread(BytesIO(seg)).ContentLabel for seg in archive.segmentations())

    store_confirmed(scan, {"lungs": np.ones(scan.grid.shape, np.uint8)}, source=Reading.Source.IMPORTED)
    assert sent() == {}
    finish(scan)
    assert sent() == {"LUNGS": 1, "LESIONS": 1}
    finish(scan, label=1)
    assert sent() == {"LUNGS": 1, "LESIONS": 2}
    merge_label(project, project.layer("lesions"), 1, into=2)
    assert sent() == sent() == {"LUNGS": 1, "LESIONS": 3}
    assert Event.objects.filter(action="exported", scan=scan, source="job").exclude(user=None).count() == 4

    reading = read(scan, lead)
    retrieve(admin_api, url, images)
    assert {truth.reading for truth in truths(project)} == {reading}


def test_a_pacs_is_sent_nothing_of_a_study_it_lacks_or_files_under_another_patient(admin_api, url, archive, project):
    moved = archive.add_series()
    retrieve(admin_api, url, moved, archive.add_series())
    for scan in project.scans.all():
        finish(scan)
    archive.empty()
    for image in moved:
        image.PatientID = "Somebody else"
        archive.add(image)

    job = outcome(admin_api.post(f"{url}send/"))

    assert job.state == "failed"
    assert "Left out 1 scan whose series it does not hold. Not sent: 1." in job.message
    assert "another patient ID" in job.message
    assert [event.action for event in Event.objects.filter(project=project)[:2]] == ["failed", "asked"]
    assert archive.segmentations() == []


def test_a_seg_of_an_enhanced_ct_refers_to_the_frames_of_the_original(admin_api, url, archive, project, data):
    image = dcmread(data / "formats/enhanced-ct/eCT_Supplemental.dcm")
    archive.add(image)
    retrieve(admin_api, url, [image])
    finish(project.scans.get())

    outcome(admin_api.post(f"{url}send/"))

    seg = dcmread(BytesIO(*archive.segmentations()))
    (frame,) = seg.PerFrameFunctionalGroupsSequence
    source = frame.DerivationImageSequence[0].SourceImageSequence[0]
    assert (source.ReferencedSOPInstanceUID, source.ReferencedSOPClassUID) == (image.SOPInstanceUID, image.SOPClassUID)
    original = image.PerFrameFunctionalGroupsSequence[source.ReferencedFrameNumber - 1]
    assert frame.PlanePositionSequence[0].ImagePositionPatient == original.PlanePositionSequence[0].ImagePositionPatient
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == image.SeriesInstanceUID


def test_a_compressed_series_arrives_as_it_is_in_its_files(api, url, archive, project, data):
    folder = data / "formats/transfer-syntaxes/j2k-90"
    images = [dcmread(path) for path in folder.iterdir()]
    for image in images:
        archive.add(image)

    assert retrieve(api, url, images).message == "Imported 1 scan."
    assert [scan.is_new for scan in import_paths(project, [folder]).scans] == [False]


def test_an_administrator_adds_a_pacs_imports_from_it_and_sends_back(
    page, live_server, project, administrator, archive
):
    study = {"StudyInstanceUID": "1.2.3", "StudyDescription": "<b>CT chest</b>"}
    for number, (description, slices) in enumerate([("Mediastinum", 6), ("Lung 1.0", 4), ("Lung COR", 5)], 1):
        archive.add_series(slices, SeriesDescription=description, SeriesNumber=number, **study)
    log_in(page, live_server, administrator)

    page.goto(f"{live_server.url}/pacs/")
    page.click("#add")
    for name, value in {"name": "Radiology", "url": f"{archive.url}/dicom-web/", "username": ACCOUNT[0]}.items():
        page.fill(f"[name={name}]", value)
    page.get_by_label(project.name).check()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#toasts")).to_contain_text("Radiology refused the password")
    page.get_by_role("button", name="Edit").click()
    page.fill("[name=secret]", ACCOUNT[1])
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#toasts")).to_contain_text("Radiology answers.")

    page.goto(f"{live_server.url}/projects/{project.pk}/pacs/")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#studies")).to_contain_text("<b>CT chest</b>")
    page.get_by_label("Choose Quillfeather, Zelda").check()
    expect(page.get_by_role("checkbox", name="Lung 1.0")).to_be_checked()
    page.get_by_role("button", name="Import 1 series").click()
    expect(page.locator("#pacs-jobs")).to_contain_text("queued")
    run_jobs(Queue.IMPORTS, Queue.EXPORTS)
    expect(page.locator("#pacs-jobs")).to_contain_text("Imported 1 scan.")

    finish(project.scans.get(description="Lung 1.0"))
    page.reload()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Send to Radiology").click()
    expect(page.locator("#pacs-jobs")).to_contain_text("queued")
    run_jobs(Queue.IMPORTS, Queue.EXPORTS)
    expect(page.locator("#pacs-jobs")).to_contain_text("Sent the masks of 1 scan")
    assert len(archive.segmentations()) == 1


def test_mr_series_become_the_sequences_that_the_lead_names_once(page, live_server, api, url, archive, project, lead):
    for study in (1, 2):
        for number, description in enumerate(["t2_tse", "t1_se", "localizer"], 1):
            tags = {"StudyInstanceUID": f"1.2.{study}", "SeriesDescription": description, "StudyDescription": "Brain"}
            for index in range(4):
                image = mr_image(signal(study + number), index, series=f"1.2.{study}.{number}", **tags)
                image.preamble, image.AccessionNumber = bytes(128), f"A{study}"
                archive.add(image)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/pacs/")
    page.select_option("[name=modality]", "MR")
    page.fill("[name=accession_number]", "A1")
    page.get_by_role("button", name="Search").click()
    page.get_by_label("Choose Quillfeather").check()
    page.get_by_label("Sequence of t2_tse").fill("T2")
    page.get_by_label("Sequence of t1_se").fill("T1")
    with page.expect_response("**/retrieve/"):
        page.get_by_role("button", name="Import 2 series").click()
    run_jobs(Queue.IMPORTS)

    listed = api.post(f"{url}series/", {"study_uid": "1.2.2"}).json()
    chosen = [{"study_uid": "1.2.2", "series_uid": each["series_uid"]} for each in listed if each["suggested"]]
    job = outcome(api.post(f"{url}retrieve/", {"series": chosen}))

    assert [each["sequence"] for each in listed] == ["T2", "T1", ""]
    assert job.message.startswith("Imported 1 scan. The head seems to be shown in 1 scan.")
    for study, scan in zip((1, 2), project.scans.order_by("pk"), strict=True):
        sequences = scan.to_acquired.volume(scan.volume()).sequences
        assert np.array_equal([each.voxels for each in sequences], [signal(study + 1), signal(study + 2)])
