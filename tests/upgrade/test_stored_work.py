"""The release's data folder, PostgreSQL database and backup hold the same under today's code."""

import json
import zipfile
from collections import Counter
from importlib import import_module

import pytest

from tests.upgrade.killing import run_and_kill


@pytest.fixture(scope="module", params=["folder", "postgresql", "backup after a kill", "backup to a used postgresql"])
def opened(request, release, old_installation, empty_installation):
    database = "postgresql" if "postgresql" in request.param else "sqlite"
    if "backup" not in request.param:
        return old_installation(database).call("tests.upgrade.looking:describe")
    installation = empty_installation(database)
    if "kill" in request.param:
        run_and_kill(installation, "restore", release / "backup.zip")
    else:
        # Any command makes today's tables, which the backup's rows do not fit.
        assert "no project" in installation.run("model", "list", "--project=Chest", check=False).stderr
    assert "Restored 7 project(s) with 27 scan(s)." in installation.run("restore", release / "backup.zip").stdout
    return installation.call("tests.upgrade.looking:describe")


def by_scan(projects, of, key="scans"):
    return {(name, scan): of(each) for name, project in projects.items() for scan, each in project[key].items()}


def test_every_revision_keeps_its_slices_and_author_and_every_reading_its_decisions_and_seconds(opened, said):
    readings = {
        pk: each for found in by_scan(said, lambda scan: scan["readings"]).values() for pk, each in found.items()
    }

    assert opened["readings"] == {
        pk: {key: value for key, value in reading.items() if key not in ("is_truth", "confirmed")}
        for pk, reading in readings.items()
    }


def test_no_row_of_anyones_work_is_lost(opened, release):
    kept = [
        *("user", "membership", "protocol", "patient", "scan", "link", "import", "upload", "event"),
        *("proposal", "reading", "revision", "sliceversion", "workspan", "decision", "comment", "agreement", "finding"),
        *("policy", "iteration", "modelversion", "validationscore", "export", "report", "study", "simulatedeffort"),
        *("classlist", "call", "severity"),
    ]
    with zipfile.ZipFile(release / "backup.zip") as archive:
        before = Counter(json.loads(line)["model"].partition(".")[2] for line in archive.open("database.jsonl"))

    assert all(before[name] for name in kept)
    assert {name: opened["rows"][name] for name in kept} == {name: before[name] for name in kept}


def test_each_layers_truth_is_the_releases_and_lungs_that_it_hid_count_again(opened, said):
    def truth_of(reading_id, reading):
        return {layer: [int(reading_id), checksum] for layer, checksum in reading["confirmed"].items()}

    def released_truth(scan):
        return next((truth_of(pk, each) for pk, each in scan["readings"].items() if each["is_truth"]), {})

    expected = by_scan(said, released_truth)
    for name in ("lungs-then-read", "read-then-imported"):
        first = truth_of(*next(iter(said["Chest"]["scans"][name]["readings"].items())))
        assert "lungs" not in expected["Chest", name]
        expected["Chest", name]["lungs"] = first["lungs"]

    assert by_scan(opened["projects"], lambda scan: scan["truth"]) == expected


def test_scans_keep_their_status_unless_it_hid_an_unread_main_layer(opened, said):
    expected = by_scan(said, lambda scan: scan["status"])
    expected |= {("Liver", "liver-imported"): "new", ("Liver", "liver-validation"): "new"}

    assert by_scan(opened["projects"], lambda scan: scan["status"]) == expected


def test_todays_rule_chooses_the_truths_and_statuses_that_the_upgrade_chose(opened):
    assert by_scan(opened["projects"], dict, "scans_chosen_anew") == by_scan(opened["projects"], dict)


def test_labels_stay_but_a_code_does_not_survive_an_earlier_rename(opened, said):
    def labels(project, *keys):
        return {each["name"]: [[label[key] for key in keys] for label in each["labels"]] for each in project["layers"]}

    projects = opened["projects"]
    for name, project in said.items():
        assert labels(projects[name], "value", "name", "color") == labels(project, "value", "name", "color")
    assert labels(projects["Chest"], "role") == labels(said["Chest"], "role")
    assert labels(projects["Nodules"], "role") == {
        "lungs": [["right_lung"], ["left_lung"]],
        "lesions": [["lesion"]] * 3,
    }


def test_the_same_proposers_are_in_use_but_no_lung_method_in_a_liver(opened):
    assert {name: project["in_use"] for name, project in opened["projects"].items() if "simulated" not in name} == {
        "Chest": {"lungs": "fargs", "lesions": 1},
        "Team": {"lungs": "threshold", "lesions": "threshold"},
        "Nodules": {"lungs": "threshold", "lesions": "fargs"},
        "Liver": {"liver": "", "lesions": ""},
        "Second site": {"lungs": "threshold", "lesions": "threshold"},
    }


def test_the_numbers_of_a_deleted_scan_and_its_patient_are_not_given_out_again(opened):
    deleted = 28

    assert min(opened["next_numbers"]) > deleted


@pytest.mark.parametrize(
    ("role", "name", "kept"),
    [
        ("right_lung", "R lung", True),
        ("ground_glass", "GGO", True),
        ("effusion", "Pleuraerguss", True),
        ("right_lung", "Left lung", False),
        ("right_lung", "Bright parenchyma", False),
        ("left_lung", "Left upper lobe", False),
        ("effusion", "Pericardial effusion", False),
    ],
)
def test_a_renamed_label_keeps_its_code_only_if_the_name_bears_it_out(role, name, kept):
    migration = import_module("annotator.projects.migrations.0003_layers_as_rows")

    assert migration.role_of({"role": role, "name": name}, "general") == (role if kept else "")
