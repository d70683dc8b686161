import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from django.apps import apps

from annotator.assist.commands import simulate
from annotator.assist.references import find_examples
from annotator.command_line import open_installation
from annotator.iterations.adopting import store_model
from annotator.iterations.choosing import choose
from annotator.projects.services import create_project
from annotator.scans.storing import checksum_of
from imaging.errors import InputError
from imaging.layers import Label, Layer, preset
from imaging.layout import Layout
from imaging.metrics.overlap import dice
from imaging.writers.nifti import write_nifti
from models_zoo.proposer import Classical
from tests.factories import phantom_case
from tests.trained import masks_of, models

FEET_FIRST = Layout(flips=(0, 1))


@pytest.fixture
def case(tmp_path):
    """A scan with a 0 and 255 mask, and one without any."""
    volume, masks = phantom_case(1, (4, 48, 48))
    lesions = (masks["lesions"] > 0).astype(np.uint8)
    for name, voxels in {
        "images/one": volume.voxels,
        "images/two": volume.voxels + 1,
        "lesions/one": lesions * 255,
    }.items():
        write_nifti(tmp_path / f"{name}.nii.gz", FEET_FIRST.array(voxels), FEET_FIRST.grid(volume.grid))
    return volume, lesions


def run(project, folder, *options):
    return CliRunner().invoke(simulate, ["--project", project.name, "--test", folder, *options], catch_exceptions=False)


def test_references_are_turned_like_their_scans(case, project, tmp_path):
    (example,), (left_out,) = find_examples(tmp_path, project.layer("lesions"), tmp_path)

    assert np.array_equal(example.volume().voxels, case[0].voxels)
    assert np.array_equal(example.truth("lesions"), case[1])
    assert (left_out.path.endswith("two.nii.gz"), left_out.reason) == (True, "A scan without a mask in lesions.")


def test_simulating_counts_effort_warns_of_a_scan_trained_on_and_stores_nothing(
    transactional_db, case, project, tmp_path
):
    volume, _ = case
    # As with an imported model, no patient of this project is known to have been learned from.
    model = replace(models()["lesions"], record=models()["lesions"].record | {"foreign_scans": [checksum_of(volume)]})
    iteration = project.iterations.create(number=1, scans=0, slices=0)
    fields = {"file": store_model(project, model), "record": model.record, "accepted": True, "active": True}
    project.model_versions.create(layer_id=project.layer("lesions").id, iteration=iteration, **fields)
    open_installation()
    rows = [list(model.objects.values()) for model in apps.get_models()]

    result = json.loads(run(project, tmp_path, "--json").stdout)

    assert (result["simulated"], result["iteration"], result["trained_on"]) == (True, 1, ["one"])
    assert 0 < result["effort"]["from_nothing"]["0.95"]["slices"] <= 4
    assert "A simulated reader finished the lesions of 1 scan" in result["summary"]
    assert "flatter" in result["summary"]
    assert [list(model.objects.values()) for model in apps.get_models()] == rows


def test_the_method_in_use_is_the_one_measured_and_named(transactional_db, case, project, tmp_path):
    (volume, truth), layers = case, project.layers
    choose(project, {"lesions": "fargs"})

    result = json.loads(run(project, tmp_path, "--json").stdout)

    fargs, threshold = (
        round(dice(masks_of(volume, layers, {"lesions": Classical(method)})["lesions"], truth), 4)
        for method in ("fargs", "threshold")
    )
    assert result["scans"][0]["first_dice"] == fargs != threshold
    assert (result["proposer"], result["method"]) == ("Classical method (fargs)", "fargs")
    assert "fargs" in result["summary"]


def test_a_general_layer_is_simulated_by_default_and_from_nothing(transactional_db, case, tmp_path):
    project = create_project("Own", [preset("covid")[0], Layer("patches", (Label(3, "Patch", "#ffffff"),))])
    (tmp_path / "lesions").rename(tmp_path / "patches")

    result = json.loads(run(project, tmp_path, "--json").stdout)

    assert (result["layer"], result["proposer"], result["scans"][0]["first_dice"]) == ("patches", "No proposal", 0)


def test_a_folder_laid_out_otherwise_is_refused_with_the_layout_expected(transactional_db, case, project, tmp_path):
    with pytest.raises(InputError, match="has no folder lungs; put the scans in images"):
        run(project, tmp_path, "--layer", "lungs")
