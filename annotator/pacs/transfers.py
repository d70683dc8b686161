"""Moving DICOM objects to and from a PACS (WADO-RS and STOW-RS). Only workers import this."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset
from pydicom.errors import InvalidDicomError

from annotator.pacs.connection import Conflict, connected
from annotator.pacs.models import Server
from annotator.pacs.queries import series_of
from annotator.pacs.searching import image_count
from imaging.errors import InputError

MAX_SERIES_BYTES = 8 * 2**30
# Left to choose, a server may try to decompress the images, and fail.
AS_STORED = (("application/dicom", "*"),)


@contextmanager
def client_of(server: Server, chunk_bytes: int) -> Iterator[DICOMwebClient]:
    def refuse_partial(response: requests.Response, **_: object) -> None:
        if response.status_code == HTTPStatus.PARTIAL_CONTENT:
            raise InputError(f"{server.name} could send only part of a series.")

    with connected(server) as session:
        client = DICOMwebClient(
            server.url,
            session,
            callback=refuse_partial,
            chunk_size=chunk_bytes,
            permissive_uid=True,
            timeout=server.timeout_seconds,
        )
        # The job can be tried again as a whole; the library's own retries would hide the server's answer.
        client.set_http_retry_params(retry=False)
        try:
            yield client
        except (InputError, requests.RequestException):
            raise
        except (InvalidDicomError, ValueError, KeyError, EOFError):
            raise InputError(f"{server.name} did not answer with sound DICOM.") from None


def download_series(
    server: Server, study_uid: str, series_uid: str, folder: Path, on_image: Callable[[float], None]
) -> None:
    """Fetch every image or fail: a series with slices missing would import as a sound but uneven one."""
    listed = series_of(server, study_uid).get(series_uid)
    if listed is None:
        raise InputError(f"{server.name} no longer has the series.")
    expected, received, size_bytes = image_count(listed) or 1, set(), 0
    with client_of(server, chunk_bytes=2**20) as client:
        for number, image in enumerate(client.iter_series(study_uid, series_uid, media_types=AS_STORED)):
            path = folder / f"{number}.dcm"
            image.save_as(path)
            received.add(image.get("SOPInstanceUID"))
            if (size_bytes := size_bytes + path.stat().st_size) > MAX_SERIES_BYTES:
                raise InputError(f"A series is larger than the limit of {MAX_SERIES_BYTES // 2**30} GB.")
            on_image(min(1, len(received) / expected))
    if len(received) < expected:
        raise InputError(f"{server.name} sent only {len(received)} of a series' {expected} images.")


def store(server: Server, result: Dataset) -> None:
    """Store an object that is a series by itself. Success is not assumed: servers drop objects and still say OK."""
    receipt = Dataset()
    # In one piece, since not every server or proxy takes chunked uploads. Some refuse what an earlier attempt stored.
    with suppress(Conflict), client_of(server, chunk_bytes=2**40) as client:
        receipt = client.store_instances([result])
    stored = {item.get("ReferencedSOPInstanceUID") for item in receipt.get("ReferencedSOPSequence", [])}
    if result.SOPInstanceUID not in stored and result.SeriesInstanceUID not in series_of(
        server, result.StudyInstanceUID
    ):
        raise InputError(f"{server.name} did not keep the segmentation.")
