import json
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner

from annotator.iterations.commands import segment
from imaging.errors import InputError
from imaging.layout import Layout
from imaging.metrics.overlap import dice
from imaging.readers.prompt_table import read_prompt_table
from imaging.volume import Modality
from imaging.writers.nifti import write_nifti
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.tracker import clearest_sequence
from tests.balls import ball, scan_of

LARGE, SMALL = ball((8, 32, 22), 9), ball((5, 32, 45), 6)
AS_ON_DISK = Layout(flips=(0, 1))
HEADER = "case,label,x,y,z,x2,y2,z2\n"


@pytest.fixture
def run(sam, tmp_path):
    volume = AS_ON_DISK.volume(scan_of(LARGE | SMALL))
    for name in ("007", "unmarked"):
        write_nifti(tmp_path / "scans" / f"{name}.nii.gz", volume.voxels, volume.grid)

    def segmented(rows):
        (tmp_path / "marks.csv").write_text(HEADER + rows)
        arguments = [tmp_path / "scans", "--out", tmp_path, "--prompts", tmp_path / "marks.csv", "--json"]
        return CliRunner().invoke(segment, list(map(str, arguments)))

    return segmented


def written(folder):
    return AS_ON_DISK.inverse.array(np.asarray(nibabel.load(folder / "objects" / "007.nii.gz").dataobj).T)


def test_a_box_and_a_point_become_labelled_objects_on_the_scans_own_grid(run, tmp_path):
    result = run("007,1,13,23,-24,31,41,-24\n7,300,45,32,-15\n")

    assert result.exit_code == 0, result.exception
    truth = LARGE * 1 + SMALL * 2
    mask = np.searchsorted([0, 1, 300], written(tmp_path))
    assert min(dice(mask, truth, 1), dice(mask, truth, 2)) > 0.8
    assert [path.name for path in (tmp_path / "objects").iterdir()] == ["007.nii.gz"]


def test_rows_that_cannot_be_used_fail_the_command_after_the_others_are_written(run, tmp_path):
    result = run("other,1,22,32,-24\n007,1,-22,-32,-24\n007,1,1,1,-24\n007,2,13,23,-24,31,41,-24\n")

    report = json.loads(result.stdout)
    unknown, outside = (skipped for skipped in report["skipped"] if skipped["failed"])
    assert isinstance(result.exception, InputError)
    assert (unknown["path"], outside["path"]) == ("Line 2 of the prompt table", "Line 3 of the prompt table")
    assert "No scan has the name" in unknown["reason"]
    assert "RAS" in outside["reason"]
    assert "Nothing was found at the mark of line 4." in report["scans"][0]["notes"]
    assert np.unique(written(tmp_path)).tolist() == [0, 2]


def test_a_box_with_depth_cuts_its_object_and_the_smaller_object_keeps_shared_voxels(run, tmp_path):
    result = run("007,2,13,23,-21,31,41,-27\n007,1,13,23,-24,31,41,-24\n")

    assert written(tmp_path)[5:12, 32, 22].tolist()[1:-1] == [1, 2, 2, 2, 1]
    assert "line 3 leaves" in result.stdout


def test_of_several_sequences_the_one_that_shows_the_object_is_used(sam):
    flat, clear = (replace(scan_of(mask), calibrated=False, modality=Modality.MR) for mask in (SMALL, LARGE))

    assert clearest_sequence(sam, replace(flat, others=(clear,)), Prompt(Gesture.BOX, 8, ((23, 13), (41, 31)))) == 1


def test_a_table_from_a_european_spreadsheet_is_read(tmp_path):
    (path := tmp_path / "marks.csv").write_text(
        "Marks\nCase ID;Label;X (mm);Y (mm);Z (mm)\nA.nii.gz;2;1,5;-2;3\n;;;;\n"
    )

    (row,) = read_prompt_table(path)

    assert (row.line, row.case, row.label, row.points_lps) == (3, "a", 2, ((1.5, -2, 3),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,x,y,z\na,1,2,3", "needs a header row"),
        (HEADER, "no rows"),
        (HEADER + ",1,1,2,3", "Line 2 .* names no case"),
        (HEADER + "a,0,1,2,3", "Line 2 .* whole number"),
        (HEADER + "a,liver,1,2,3", "Line 2 .* label 'liver'"),
        (HEADER + "a,1,1,nan,3", "Line 2 .* y 'nan'"),
        (HEADER + "a,1,1,2,3,4,5", "Line 2 .* no z2"),
        (HEADER + 'a,1,1.5,2,3\na,1,1,2,"1,234"', "Line 3 .* decimal points and commas"),
    ],
)
def test_a_bad_row_is_named(tmp_path, text, message):
    (path := tmp_path / "marks.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        read_prompt_table(path)
