import gzip

import pytest

from imaging.writers.nifti import description_of, write_nifti
from tests.cases import random_case


def test_a_description_is_read_back(tmp_path):
    volume = random_case().volume
    write_nifti(tmp_path / "new/a.nii.gz", volume.voxels, volume.grid, "A proposal")

    assert description_of(tmp_path / "new/a.nii.gz") == "A proposal"


@pytest.mark.parametrize("content", [b"", b"notes", gzip.compress(b"notes" * 99), gzip.compress(b"notes" * 99)[:15]])
def test_another_kind_of_file_has_no_description(content, tmp_path):
    (tmp_path / "a.nii.gz").write_bytes(content)

    assert description_of(tmp_path / "a.nii.gz") == ""
