from datetime import timedelta

import pytest
from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as table
from pydicom import Dataset, uid
from pydicom.datadict import DicomDictionary

from imaging.deidentify.descriptions import cleaned
from imaging.deidentify.profile import deidentified, parse_date
from imaging.deidentify.pseudonyms import Pseudonyms
from imaging.deidentify.repair import repaired
from imaging.errors import InputError
from imaging.header_files import pack_headers, read_headers
from tests.scan_files import ct_slice, noise

KEY = Pseudonyms(b"one installation")


def header(index=0, **tags):
    made = ct_slice(noise(), index, **tags)
    del made.PixelData
    return made


def clean(*headers, key=KEY):
    return deidentified(repaired(list(headers), "seed"), key.patient("MRN-4711"), key)


def test_a_name_planted_in_every_text_element_of_the_standard_survives_in_none():
    planted = header()
    for tag, (vr, *_) in DicomDictionary.items():
        if (
            vr in ("AE", "CS", "LO", "LT", "PN", "SH", "ST", "UC", "UR", "UT", "OB")
            and tag not in planted
            and tag >> 16 > 4
        ):
            planted.add_new(tag, vr, b"Quixote " if vr == "OB" else "QUIXOTE")
    planted.RequestAttributesSequence = [Dataset()]
    planted.RequestAttributesSequence[0].RequestedProcedureID = "Quixote"
    planted.private_block(0x0009, "Vendor", create=True).add_new(1, "LO", "Quixote")

    assert "quixote" not in str(clean(planted)[0]).lower()


def test_no_number_that_the_profile_lists_is_kept():
    listed = [tag for tag in table.ALL_TAGS if DicomDictionary.get(tag[0] << 16 | tag[1], "?")[0] in ("DS", "IS", "US")]
    planted = header()
    for tag in listed:
        planted.add_new(tag, DicomDictionary[tag[0] << 16 | tag[1]][0], 77)

    assert listed
    assert [element for element in clean(planted)[0] if element.value == 77] == []


def test_dates_move_together_and_the_kernel_stays():
    first, second = (clean(header(StudyDate=day, ConvolutionKernel="B70f"))[0] for day in ("20200301", "20200315"))

    assert first.StudyDate < "20190302"
    assert parse_date(second.StudyDate) - parse_date(first.StudyDate) == timedelta(days=14)
    assert (first.ConvolutionKernel, first.PatientIdentityRemoved) == ("B70f", "YES")


def test_uids_and_pseudonyms_repeat_within_an_installation_and_differ_between_two():
    once, again, elsewhere = clean(header())[0], clean(header())[0], clean(header(), key=Pseudonyms(b"another"))[0]

    assert once == again
    for keyword in ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID"):
        assert len({header()[keyword].value, once[keyword].value, elsewhere[keyword].value}) == 3


def test_blank_invalid_and_repeated_uids_become_valid_and_distinct():
    tags = {"SOPInstanceUID": "1.2", "StudyInstanceUID": "not-a-uid", "FrameOfReferenceUID": "", "SOPClassUID": ""}

    headers = repaired([header(0, **tags), header(1, **tags)], "seed")

    assert all(element.value.is_valid for each in headers for element in each if element.VR == "UI")
    assert headers[0].SOPInstanceUID != headers[1].SOPInstanceUID
    assert headers[0].SOPClassUID == uid.CTImageStorage


def test_an_image_with_burned_in_text_is_refused():
    with pytest.raises(InputError, match="burned into"):
        clean(header(BurnedInAnnotation="YES"))


@pytest.mark.parametrize(
    ("description", "kept"),
    [
        ("Thorax 1.25mm B70f for Dr Okafor", "Thorax 1.25mm B70f"),
        ("LUNG_AX 3.2.1961 MRN 0047110", "LUNG AX"),
        ("Mrs Bone chest", "chest"),
    ],
)
def test_a_description_keeps_only_its_technical_words(description, kept):
    assert cleaned(description, frozenset({"bone"})) == kept


def test_stored_headers_come_back_as_they_were(tmp_path):
    headers = repaired([header(index, PatientName="山田^太郎") for index in range(3)], "seed")
    (tmp_path / "headers").write_bytes(pack_headers(headers))

    assert [each.to_json() for each in read_headers(tmp_path / "headers")] == [each.to_json() for each in headers]
