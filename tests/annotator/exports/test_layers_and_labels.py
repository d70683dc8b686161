"""What is exported as layers are finished one by one, and as labels change."""

import json

import numpy as np
import pytest
from pydicom import dcmread

from annotator.administration.label_changes import add_label, change_label, merge_label, set_label_retired
from annotator.administration.layer_changes import add_layer, change_layer
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading
from annotator.annotation.unreviewed import declare_absent
from annotator.exports.manifest import plan_export
from annotator.exports.writing import export_to_folder
from annotator.pacs.models import Server
from annotator.pacs.queueing import unsent_layers
from annotator.projects.services import create_project
from imaging.layers import Label, Layer
from imaging.masks import IGNORE, confirm
from tests.annotator.exports.test_exporting import export, manifest_in, save, voxels  # noqa: F401
from tests.teamwork import add_tiny_scans, band

# ruff: noqa: F811

MIXED = band(0, 2, 1) + band(2, 4, 2) + band(4, 6, 3)


def imported(project, **masks):
    (scan,) = add_tiny_scans(project, 1)
    store_confirmed(scan, masks, source=Reading.Source.IMPORTED)
    return scan


def codes(path):
    segments = dcmread(path).SegmentSequence
    return {each.SegmentLabel: each.SegmentedPropertyTypeCodeSequence[0].CodeMeaning for each in segments}


def test_lungs_alone_finish_no_scan_but_can_be_exported_by_name(project, export, client, lead, tmp_path):
    scan, server = imported(project, lungs=band(0, 8)), Server.objects.create(name="PACS")
    project.scans.update(headers_file="headers")
    client.force_login(lead)

    refused = export("--format", "nifti")

    assert "a layer has nothing confirmed: 1." in refused.stderr
    assert "only a layer that is finished: lungs." in refused.stderr
    assert "0 scans are finished" in client.get(f"/projects/{project.pk}/export/").text
    assert unsent_layers(project, [server]) == {server: []}
    assert export("--format", "nifti", "--layer", "lungs").stdout == "Exported 1 scan as NIfTI.\n"
    assert [(each["finished"], list(each["layers"])) for each in manifest_in(tmp_path / "out")["scans"]] == [
        (False, ["lungs"])
    ]
    assert "has no layer 'liver'" in export("--format", "nifti", "--layer", "liver", out="other").stderr

    store_confirmed(scan, {"lesions": MIXED}, source=Reading.Source.IMPORTED)
    assert [layers for _, layers in unsent_layers(project, [server])[server]] == [project.layers]


def test_an_incomplete_auxiliary_layer_is_left_out_and_said(project, lead, export, tmp_path):
    save(open_reading(imported(project, lesions=MIXED), lead), {0: confirm(band(0, 8)[0])}, layers=["lungs"])

    by_default = export("--format", "nifti")
    export("--format", "nifti", "--partly-confirmed", out="all")

    assert by_default.stdout == "Exported 1 scan as NIfTI. Without lungs, which is not finished on every slice: 1.\n"
    assert not (tmp_path / "out/lungs").exists()
    assert (voxels(tmp_path / "all/lungs/case-0.nii.gz")[1] == IGNORE).all()


def test_the_old_layers_can_be_exported_after_a_new_one_is_added(project, export, tmp_path):
    imported(project, lungs=band(0, 8), lesions=MIXED)
    add_layer(project, Layer("heart", (Label(1, "Heart", "#ff0000"),)))

    assert export("--format", "nifti").exit_code == 1
    export("--format", "nifti", "--layer", "lesions", "--layer", "lungs")

    assert [layer["name"] for layer in manifest_in(tmp_path / "out")["layers"]] == ["lungs", "lesions"]


def test_a_scan_unreviewed_for_a_label_is_left_out_or_has_no_background(project, export, tmp_path):
    imported(project, lesions=MIXED)
    nodule = add_label(project, project.layer("lesions"), name="Nodule", color="#ffffff")
    imported(project, lesions=band(0, 2, nodule))

    by_default = export("--format", "nifti")
    export("--format", "nifti", "--partly-confirmed", out="all")

    assert by_default.stdout == "Exported 1 scan as NIfTI. Left out because not reviewed for a label added later: 1.\n"
    assert np.array_equal(voxels(tmp_path / "all/lesions/case-0.nii.gz"), np.where(MIXED, MIXED, IGNORE))
    assert manifest_in(tmp_path / "all")["scans"][0]["layers"]["lesions"]["unreviewed"] == [nodule]

    declare_absent(project, project.layer("lesions"), nodule, project.scans.all())
    export("--format", "nifti", out="settled")
    add_label(project, project.layer("lesions"), name="Cavity", color="#000000")

    assert np.array_equal(voxels(tmp_path / "settled/lesions/case-0.nii.gz"), MIXED)
    for name in ("all", "settled"):
        assert export("--manifest", tmp_path / name / "manifest.json", out=f"{name} again").exit_code == 0


def test_merged_and_retired_labels_are_written_as_they_are_now_and_without_gaps_for_nnunet(project, export, tmp_path):
    imported(project, lesions=MIXED)
    lesions = project.layer("lesions")
    merge_label(project, lesions, 2, into=3)
    set_label_retired(project, lesions, 1, True)

    export("--format", "nifti"), export("--format", "nnunet", out="raw")
    set_label_retired(project, lesions, 1, False)

    assert np.array_equal(voxels(tmp_path / "out/lesions/case-0.nii.gz"), band(2, 6, 3))
    assert np.array_equal(voxels(tmp_path / "raw/Dataset001_lesions/labelsTr/case-0.nii.gz"), band(2, 6, 1))
    described = json.loads((tmp_path / "raw/Dataset001_lesions/dataset.json").read_text())
    assert described["labels"] == {"background": 0, "Pleural effusion": 1}
    assert export("--manifest", tmp_path / "out/manifest.json", out="again").exit_code == 0


def test_renamed_labels_lose_their_codes_and_a_renamed_layer_keeps_them(project, export, tmp_path):
    imported(project, lungs=band(0, 8), lesions=MIXED)
    lungs, lesions = project.layers
    for value, name in enumerate(["Solid nodule", "Mass", "Emphysema"], 1):
        change_label(project, lesions, value, name=name)
    change_layer(project, lungs, name="organ")

    export("--format", "seg"), export("--format", "rtstruct", out="rt")

    assert codes(tmp_path / "out/lesions/case-0.dcm") == dict.fromkeys(["Solid nodule", "Mass", "Emphysema"], "Tissue")
    assert codes(tmp_path / "out/organ/case-0.dcm") == {"Right lung": "Right lung", "Left lung": "Left lung"}
    observations = dcmread(tmp_path / "rt/structures/case-0.dcm").RTROIObservationsSequence
    assert [each.RTROIInterpretedType for each in observations] == ["ORGAN", "ORGAN", "", "", ""]


@pytest.mark.parametrize("name", ["lungs", "lesions"])
def test_a_layers_name_gives_it_no_code(name, project, export, tmp_path):
    project.delete()
    liver = create_project("Study", [Layer(name, (Label(1, "Liver", "#ff0000"),))])
    imported(liver, **{name: band(0, 8)})

    export("--format", "seg"), export("--format", "rtstruct", out="rt")

    assert codes(tmp_path / f"out/{name}/case-0.dcm") == {"Liver": "Tissue"}
    assert not dcmread(tmp_path / "rt/structures/case-0.dcm").RTROIObservationsSequence[0].RTROIInterpretedType


def test_a_manifest_from_before_recipes_is_coded_by_its_layers_names(project, tmp_path):
    imported(project, lungs=band(0, 8), lesions=band(0, 2))
    plan, label = plan_export(project, "seg"), {"value": 1, "name": "Any", "color": "#ffffff", "role": ""}
    plan["layers"] = [{"name": name, "labels": [label]} for name in ("lungs", "lesions")]
    plan["scans"][0]["layers"] = {name: {"assisted": False} for name in ("lungs", "lesions")}

    export_to_folder(project, plan, tmp_path, lambda *_: None)

    assert [codes(tmp_path / name / "case-0.dcm")["Any"] for name in ("lungs", "lesions")] == ["Lung", "Lesion"]


def test_planning_takes_no_more_queries_with_more_scans(project, django_assert_max_num_queries):
    for _ in range(12):
        imported(project, lungs=band(0, 8), lesions=MIXED)

    with django_assert_max_num_queries(11):
        assert len(plan_export(project, "nifti")["scans"]) == 12
