import subprocess
from gzip import decompress

import numpy as np
import pytest
from highdicom.legacy import LegacyConvertedEnhancedMRImage
from pydicom import Dataset, dcmread, uid
from pydicom.data import get_testdata_file

from imaging.deidentify.profile import deidentified
from imaging.deidentify.pseudonyms import Pseudonyms
from imaging.deidentify.repair import elements, repaired
from imaging.header_files import pack_headers
from imaging.readers.search import find
from imaging.readers.series_choice import suggested
from imaging.readers.single import read_scan
from imaging.volume import Modality
from tests.scan_files import GRID, mr_image, noise, signal, write_mr, write_series


def volumes(path):
    with find([path]) as found:
        return {scan.variant: scan.read().volume.voxels.tolist() for scan in found.scans}, found


def item(**values):
    return Dataset(elements(**values))


def enhanced(path, echoes):
    """One file with the frames of each echo time, slice by slice."""
    header = mr_image(signal(), 0, SOPClassUID=uid.EnhancedMRImageStorage)
    header.ImageType = ["ORIGINAL", "PRIMARY", "PROTON_DENSITY", "NONE"]
    plane = item(ImageOrientationPatient=header.ImageOrientationPatient)
    shared = item(PlaneOrientationSequence=[plane], PixelMeasuresSequence=[item(PixelSpacing=header.PixelSpacing)])
    del header.ImagePositionPatient, header.ImageOrientationPatient, header.PixelSpacing, header.EchoTime
    frames = [(index, time) for index in range(GRID.shape[0]) for time in echoes]
    header.SharedFunctionalGroupsSequence = [shared]
    header.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=GRID.origins[index].tolist())],
            MREchoSequence=[item(EffectiveEchoTime=time)],
            PixelValueTransformationSequence=[item(RescaleSlope=0.25, RescaleIntercept=0, RescaleType="US")],
            FrameContentSequence=[item(FrameAcquisitionDateTime="20240105101500", FrameComments="Quillfeather moved")],
        )
        for index, time in frames
    ]
    header.set_pixel_data(np.array([echoes[time][index] for index, time in frames], np.uint16), "MONOCHROME2", 12)
    header.save_as(path, enforce_file_format=True)
    return path


def test_a_classic_series_is_mr_with_its_values_whatever_they_look_like(program, tmp_path):
    paths = write_mr(tmp_path / "plain", signal())
    write_mr(tmp_path / "signed", signal(), RescaleSlope=1, RescaleIntercept=-1024)

    assert b"Error" not in subprocess.run([program("dciodvfy"), paths[0]], capture_output=True).stderr
    for name, offset in (("plain", 0), ("signed", -1024)):
        volume = read_scan(tmp_path / name)
        assert (volume.modality, volume.calibrated, volume.voxels.dtype) == (Modality.MR, False, np.int16)
        assert np.array_equal(volume.voxels, signal() + offset)


@pytest.mark.parametrize("name", ["", "_bigendian", "_implicit", "_RLE", "_jp2klossless", "_jpeg_ls_lossless"])
def test_the_mr_that_comes_with_pydicom_is_read_in_each_encoding(name):
    volume = read_scan(get_testdata_file(f"MR_small{name}.dcm"))

    assert np.array_equal(volume.voxels[0], dcmread(get_testdata_file("MR_small.dcm")).pixel_array)
    assert volume.modality is Modality.MR


def private(group, offset, creator, vr, value):
    return lambda header: header.private_block(group, creator, create=True).add_new(offset, vr, value)


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({"EchoTime": 9}, {"EchoTime": 80}, ("echo 1", "echo 2")),
        ({"DiffusionBValue": 0}, {"DiffusionBValue": 800}, ("b=0", "b=800")),
        ({}, {"edit": private(0x19, 0x0C, "SIEMENS MR HEADER", "IS", 800)}, ("b=0", "b=800")),
        ({}, {"edit": private(0x43, 0x39, "GEMS_PARM_01", "IS", [1000000800, 8, 0, 0])}, ("b=0", "b=800")),
        ({}, {"edit": private(0x2001, 3, "Philips Imaging DD 001", "FL", 800)}, ("b=0", "b=800")),
        ({}, {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, ("magnitude", "phase")),
        ({"TriggerTime": 0}, {"TriggerTime": 310}, ("time point 1", "time point 2")),
        ({"AcquisitionTime": "095959"}, {"AcquisitionTime": "100030"}, ("time point 1", "time point 2")),
    ],
)
def test_the_volumes_of_one_series_are_told_apart_and_none_is_chosen_unasked(tmp_path, first, second, names):
    write_mr(tmp_path, signal(1), instance=1, **first)
    write_mr(tmp_path, signal(2), instance=0, **second)

    read, found = volumes(tmp_path)

    assert read == {names[0]: signal(1).tolist(), names[1]: signal(2).tolist()}
    assert not suggested(found.scans)


def test_time_points_are_never_mixed_where_an_image_is_missing_or_nothing_orders_them(tmp_path):
    for instance in (0, 1):
        paths = write_mr(tmp_path / "gap", signal(instance), instance=instance, TriggerTime=300 * instance)
        write_mr(tmp_path / "alike", signal(instance), instance=instance)
    paths[2].unlink()

    for name, reason in (("gap", "some are missing"), ("alike", "nothing tells which belong together")):
        read, found = volumes(tmp_path / name)
        assert not read
        assert all(reason in each.reason and each.failed for each in found.skipped)


def test_enhanced_mr_is_split_by_echo_and_keeps_fractional_values(tmp_path):
    read, _ = volumes(enhanced(tmp_path / "one.dcm", {80.0: signal(2), 9.0: signal(1)}))

    assert read == {"echo 1": (signal(1) / 4).tolist(), "echo 2": (signal(2) / 4).tolist()}


def test_a_multi_frame_conversion_by_highdicom_gives_the_classic_series(tmp_path):
    images = [dcmread(path) for path in write_mr(tmp_path / "classic", signal(), SliceThickness=5)]
    LegacyConvertedEnhancedMRImage(images, "1.2.9", 9, "1.2.9.1", 1).save_as(tmp_path / "one.dcm")

    assert np.array_equal(read_scan(tmp_path / "one.dcm").voxels, signal())


def test_beside_ct_no_mr_is_suggested_and_surveys_and_mosaics_are_left_out(tmp_path):
    write_series(tmp_path / "ct")
    write_mr(tmp_path / "mr", signal(), series="1.2.5", StudyInstanceUID="1.2.50")
    write_mr(tmp_path / "survey", signal(), series="1.2.6", SeriesDescription="AAHead_Scout")
    write_mr(tmp_path / "mosaic", signal(), series="1.2.7", ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"])

    with find([tmp_path]) as found:
        assert {scan.name: scan in suggested(found.scans) for scan in found.scans} == {"ct": True, "mr": False}


def test_ct_with_a_fractional_slope_is_not_rounded(tmp_path):
    write_series(tmp_path, RescaleSlope=0.5)

    volume = read_scan(tmp_path)

    assert volume.calibrated
    assert np.array_equal(volume.voxels, (noise() + 1024) / 2 - 1024)


def test_de_identified_mr_keeps_its_physics_and_nothing_of_the_patient_or_the_site(tmp_path):
    texts = "ProtocolName SequenceName PulseSequenceName ReceiveCoilName TransmitCoilName ImageComments StationName"
    planted = dict.fromkeys(texts.split(), "Quillfeather") | {"PatientWeight": 71.25, "DeviceSerialNumber": "25641"}
    csa = private(0x29, 0x20, "SIEMENS CSA HEADER", "OB", b"Quillfeather")
    description = "t2_tse_tra_3mm Quillfeather b800"
    write_mr(tmp_path / "classic", signal(), edit=csa, SeriesDescription=description, FlipAngle=150, **planted)
    enhanced(tmp_path / "one.dcm", {80.0: signal()})

    with find([tmp_path / "classic"]) as classic, find([tmp_path / "one.dcm"]) as frames:
        read = [found.scans[0].read().headers for found in (classic, frames)]
    classic, frames = (deidentified(repaired(each, "seed"), "CL-ABCDEFGHIJ", Pseudonyms(b"key")) for each in read)

    stored = decompress(pack_headers([*classic, *frames]))
    assert not [x for x in (b"Quillfeather", b"MRN-4711", b"71.25", b"25641", b"20240105", b"SIEMENS") if x in stored]
    kept = classic[0].SeriesDescription, classic[0].ScanningSequence, classic[0].EchoTime, classic[0].FlipAngle
    assert kept == ("t2 tse tra 3mm b800", "SE", 10, 150)
    assert frames[0].EffectiveEchoTime == 80
