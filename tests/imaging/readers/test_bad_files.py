"""Damaged and hostile files are refused with a cause, and cost nothing but themselves."""

import gzip
import io
import os
import signal
import struct
import tarfile
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from imagecodecs import jpeg8_encode
from pydicom import uid
from pydicom.encaps import encapsulate

from imaging.errors import InputError
from imaging.readers import dicom_files, dicom_volumes, isolation, limits
from imaging.readers.search import find
from imaging.readers.single import read_scan
from tests.scan_files import noise, write_nifti, write_series


def zip_of(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def compress(header, edit=lambda stream: stream):
    stream = jpeg8_encode(header.pixel_array, lossless=True, bitspersample=12)
    header.PixelData = encapsulate([edit(stream)])
    header["PixelData"].VR = "OB"
    header.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.95])
def test_a_truncated_volume_is_refused(tmp_path, name, compressed, kept):
    path = tmp_path / name
    sitk.WriteImage(sitk.GetImageFromArray(noise(shape=(8, 32, 32))), path, useCompression=compressed)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])

    with pytest.raises(InputError, match=r"damaged|cut short"):
        read_scan(path)


@pytest.mark.parametrize("index", [0, 2])
@pytest.mark.parametrize("lost_bytes", [1, 200, 400, 530])
@pytest.mark.parametrize("edit", [lambda header: None, compress])
def test_a_series_with_a_truncated_slice_is_refused_whole(tmp_path, index, lost_bytes, edit):
    path = write_series(tmp_path, edit=edit)[index]
    path.write_bytes(path.read_bytes()[:-lost_bytes])

    with find([tmp_path]) as found:
        assert not found.scans
        assert [skipped.failed for skipped in found.skipped] == [True] * 4


@pytest.mark.filterwarnings("ignore:End of file")
def test_junk_beside_a_whole_series_is_named_and_the_series_is_read(tmp_path):
    files = write_series(tmp_path)
    (tmp_path / "copy").write_bytes(files[1].read_bytes()[:-50])
    (tmp_path / "junk").write_bytes(bytes(128) + b"DICM" + b"\xff" * 90)
    (tmp_path / "viewer.exe").write_bytes(b"MZ")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")

    with find([tmp_path]) as found:
        assert np.array_equal(found.scans[0].read().volume.voxels, noise())
        assert sorted(each.path.rpartition("/")[2] for each in found.skipped) == ["copy", "junk", "pipe", "viewer.exe"]


@pytest.mark.parametrize(("side", "cause"), [(30_000, "the limit is"), (900, "claims more voxels")])
def test_a_nifti_that_claims_a_huge_size_is_refused(tmp_path, side, cause):
    content = bytearray(write_nifti(tmp_path / "a.nii", noise()).read_bytes())
    struct.pack_into("<3h", content, 42, side, side, side)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(content))

    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "a.nii.gz")


def test_an_nrrd_that_claims_a_huge_size_is_refused(tmp_path):
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 9000 9000 9000\nendian: little\nencoding: raw\n\nxx"
    (tmp_path / "a.nrrd").write_text(header)

    with pytest.raises(InputError, match="the limit is"):
        read_scan(tmp_path)


@pytest.mark.parametrize("tags", [{"Rows": 65535}, {"Rows": 9000, "Columns": 9000}, {"NumberOfFrames": 10**8}])
def test_a_dicom_that_claims_a_huge_size_is_refused(tmp_path, tags):
    write_series(tmp_path, **tags)

    with pytest.raises(InputError, match="claims"):
        read_scan(tmp_path)


def test_a_compressed_frame_that_claims_a_huge_size_is_refused(tmp_path):
    def enlarge(stream):
        return stream.replace(struct.pack(">BHH", 12, 12, 10), struct.pack(">BHH", 12, 60_000, 60_000))

    write_series(tmp_path, edit=lambda header: compress(header, enlarge))

    with pytest.raises(InputError, match="not the size"):
        read_scan(tmp_path)


def test_a_deflated_dicom_is_not_inflated_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(dicom_files, "MAX_INFLATED_BYTES", 100)
    write_series(tmp_path, edit=lambda h: h.file_meta.update({"TransferSyntaxUID": uid.DeflatedExplicitVRLittleEndian}))

    with pytest.raises(InputError, match="expands past the limit"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.nhdr", "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\ndata file: {}\n"),
        ("a.nhdr", "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\rdatafile: {}\n"),
        ("a.mhd", "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = {}\n"),
        (
            "a.mhd",
            "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nComment =\n"
            "ElementDataFile = LOCAL\nElementDataFile = {}\n",
        ),
    ],
)
def test_a_header_cannot_take_its_voxels_from_outside_its_folder(tmp_path, name, header):
    (tmp_path / "other").write_bytes(b"12345678")
    (tmp_path / "upload").mkdir()
    (tmp_path / "upload" / name).write_text(header.format(tmp_path / "other"))

    with find([tmp_path / "upload"]) as found:
        assert found.scans == found.masks == []
        assert found.skipped[0].failed


def test_archives_are_opened_also_inside_each_other(tmp_path):
    files = write_series(tmp_path / "files")
    inner = zip_of(tmp_path / "patient 7.zip", {path.name: path.read_bytes() for path in files} | {"a\\b.txt": "b"})
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(inner, inner.name)

    with find([tmp_path / "all.tar.gz"]) as found:
        assert found.scans[0].name == "patient 7"
        assert np.array_equal(found.scans[0].read().volume.voxels, noise())
        assert found.skipped[0].path.endswith("all.tar.gz/patient 7.zip/a/b.txt")


@pytest.mark.parametrize("name", ["../out.nii", "a/../../out.nii", "..\\out.nii", "C:\\out.nii", "{}/out.nii"])
def test_an_archive_with_a_path_outside_its_folder_is_refused_whole(tmp_path, name):
    scan = write_nifti(tmp_path / "a.nii", noise()).read_bytes()

    with pytest.raises(InputError, match="outside its own folder"):
        read_scan(zip_of(tmp_path / "a.zip", {"good.nii": scan, name.format(tmp_path): scan}))
    assert not (tmp_path / "out.nii").exists()


def test_an_archive_with_a_link_is_refused(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("a.nii")
        link.type, link.linkname = tarfile.SYMTYPE, str(write_nifti(tmp_path / "a.nii", noise()))
        archive.addfile(link)

    with pytest.raises(InputError, match="outside its own folder"):
        read_scan(tmp_path / "a.tar")


def test_an_archive_that_declares_more_than_the_limit_is_refused_unopened(tmp_path):
    content = bytearray(zip_of(tmp_path / "a.zip", {"a.nii": bytes(1000)}).read_bytes())
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 3 * limits.GB)
    (tmp_path / "a.zip").write_bytes(content)

    with pytest.raises(InputError, match="expands past the limit for its size, 2 GB"):
        read_scan(tmp_path / "a.zip")


def test_archives_inside_an_archive_share_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 1_500_000)
    inner = zip_of(tmp_path / "inner.zip", {"a.raw": bytes(10**6)}).read_bytes()

    with find([zip_of(tmp_path / "outer.zip", {"1.zip": inner, "2.zip": inner})]) as found:
        assert [each.path[-5:] for each in found.skipped if "expands past" in each.reason] == ["2.zip"]


def test_archives_nested_too_deep_are_refused(tmp_path):
    content = write_nifti(tmp_path / "a.nii", noise()).read_bytes()
    for name in ("a.nii", "a.zip", "a.zip", "a.zip"):
        content = zip_of(io.BytesIO(), {name: content}).getvalue()
    (tmp_path / "a.zip").write_bytes(content)

    with pytest.raises(InputError, match="nested 3 deep"):
        read_scan(tmp_path / "a.zip")


def test_a_truncated_archive_is_refused(tmp_path):
    path = zip_of(tmp_path / "a.zip", {"a.nii": write_nifti(tmp_path / "a.nii", noise()).read_bytes()})
    path.write_bytes(path.read_bytes()[:-40])

    with pytest.raises(InputError, match="archive is damaged"):
        read_scan(path)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(lambda: signal.raise_signal(signal.SIGKILL), "decoder crashed"), (signal.pause, "did not finish")],
)
def test_a_decoder_that_dies_or_hangs_fails_that_one_scan(tmp_path, monkeypatch, fault, cause):
    write_series(tmp_path / "bad")
    write_series(tmp_path / "good", series="1.2.5")
    sound = dicom_volumes.stored_frames
    monkeypatch.setattr(isolation, "TIME_LIMIT_S", 1)
    monkeypatch.setattr(
        dicom_volumes, "stored_frames", lambda f, i: fault() if f.path.parent.name == "bad" else sound(f, i)
    )

    with find([tmp_path]) as found:
        with pytest.raises(InputError, match=cause):
            found.scans[0].read()
        monkeypatch.undo()
        assert np.array_equal(found.scans[1].read().volume.voxels, noise())
