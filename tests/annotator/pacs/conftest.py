import subprocess
from contextlib import contextmanager
from io import BytesIO

import pytest
import requests
from pydicom import dcmread
from pydicom.uid import generate_uid

from annotator.imports.sealing import seal
from annotator.pacs.models import Server
from imaging.writers.formats import write_scans
from tests.cases import random_case
from tests.factories import client_of, make_user, phantom_case
from tests.orthanc import ACCOUNT, ISOLATED, running_orthanc


class Archive:
    """A running Orthanc, filled and inspected through its own REST interface rather than DICOMweb."""

    def __init__(self, url, folder):
        self.url, self.folder, self.seed = url, folder, 0

    def ask(self, method, path, **options):
        response = requests.request(method, f"{self.url}/{path}", auth=ACCOUNT, timeout=60, **options)
        response.raise_for_status()
        return response

    def add(self, image):
        image.save_as(encoded := BytesIO())
        self.ask("POST", "instances", data=encoded.getvalue())

    def add_series(self, slices=4, **attributes):
        """A phantom CT with planted identifiers. Returns its images."""
        self.seed += 1
        volume = phantom_case(self.seed, (slices, 64, 64))[0]
        write_scans("rtstruct", [random_case(volume=volume, masks={}, name=str(self.seed))], self.folder)
        images = [dcmread(path) for path in sorted(self.folder.glob(f"images/{self.seed}/*"))]
        planted = {"PatientName": "Quillfeather^Zelda", "PatientID": "MRN77120", "PatientBirthDate": "19570309"}
        planted |= {"AccessionNumber": "ACC90417", "StudyDate": "20240105", "StudyInstanceUID": generate_uid()}
        for image in images:
            image.update(planted | attributes)
            self.add(image)
        return images

    def segmentations(self):
        found = self.ask("POST", "tools/find", json={"Level": "Instance", "Query": {"Modality": "SEG"}}).json()
        return [self.ask("GET", f"instances/{instance}/file").content for instance in found]

    def empty(self):
        for patient in self.ask("GET", "patients").json():
            self.ask("DELETE", f"patients/{patient}")

    def server_for(self, project):
        account = {"username": ACCOUNT[0], "secret": seal(ACCOUNT[1])}
        server = Server.objects.create(name="Radiology", url=f"{self.url}/dicom-web", **account)
        server.projects.add(project)
        return server


@pytest.fixture(scope="session")
def start_archive(program, tmp_path_factory):
    program("ip")
    if subprocess.run([program(ISOLATED[0]), *ISOLATED[1:], "true"]).returncode:
        pytest.skip("Network namespaces, which keep Orthanc off the network, are not allowed here.")

    @contextmanager
    def start(**options):
        folder = tmp_path_factory.mktemp("orthanc")
        with running_orthanc(program("Orthanc"), folder, **options) as url:
            yield Archive(url, folder)

    return start


@pytest.fixture(scope="module")
def shared_archive(start_archive):
    with start_archive() as archive:
        yield archive


@pytest.fixture
def archive(shared_archive):
    shared_archive.empty()
    return shared_archive


@pytest.fixture
def administrator(db):
    return make_user("administrator", is_superuser=True)


@pytest.fixture
def admin_api(administrator):
    return client_of(administrator)
