import json

import numpy as np
import pytest
from click.testing import CliRunner
from django.apps import apps

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.assist.commands import simulate
from annotator.assist.references import find_examples
from annotator.command_line import open_installation
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.running import run_job
from imaging.errors import InputError
from imaging.layout import Layout
from imaging.writers.nifti import write_nifti
from tests.factories import add_scan, phantom_case

FEET_FIRST = Layout(flips=(0, 1))


@pytest.fixture
def case(tmp_path):
    """A scan with a 0 and 255 mask, and one without any."""
    volume, masks = phantom_case(1, (4, 48, 48))
    lesions = (masks["lesions"] > 0).astype(np.uint8)
    for name, voxels in {"images/one": volume.hu, "images/two": volume.hu + 1, "lesions/one": lesions * 255}.items():
        write_nifti(tmp_path / f"{name}.nii.gz", FEET_FIRST.array(voxels), FEET_FIRST.grid(volume.grid))
    return volume, lesions


def run(project, folder, *options):
    return CliRunner().invoke(simulate, ["--project", project.name, "--test", folder, *options], catch_exceptions=False)


def test_references_are_turned_like_their_scans(case, project, tmp_path):
    (example,), (left_out,) = find_examples(tmp_path, project.layer("lesions"), tmp_path)

    assert np.array_equal(example.volume().hu, case[0].hu)
    assert np.array_equal(example.truth("lesions"), case[1])
    assert (left_out.path.endswith("two.nii.gz"), left_out.reason) == (True, "A scan without a mask in lesions.")


def test_simulating_counts_effort_warns_of_a_scan_trained_on_and_stores_nothing(
    transactional_db, case, project, tmp_path
):
    volume, lesions = case
    store_confirmed(add_scan(project, volume), {"lesions": lesions}, source=Reading.Source.IMPORTED)
    run_job(record_iteration(project, seconds=1).pk)
    open_installation()
    rows = [list(model.objects.values()) for model in apps.get_models()]

    result = json.loads(run(project, tmp_path, "--json").stdout)

    assert (result["simulated"], result["iteration"], result["trained_on"]) == (True, 1, ["one"])
    assert 0 < result["effort"]["from_nothing"]["0.95"]["slices"] <= 4
    assert "A simulated reader finished the lesions of 1 scan" in result["summary"]
    assert "flatter" in result["summary"]
    assert [list(model.objects.values()) for model in apps.get_models()] == rows


def test_a_folder_laid_out_otherwise_is_refused_with_the_layout_expected(transactional_db, case, project, tmp_path):
    with pytest.raises(InputError, match="has no folder lungs; put the scans in images"):
        run(project, tmp_path, "--layer", "lungs")
