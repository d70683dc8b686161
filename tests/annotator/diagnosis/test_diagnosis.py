import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage

from active_learning.diagnosis.classes import PRESETS, ScanClass
from annotator.administration.deleting import delete_patients
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.cli import main
from annotator.diagnosis.cohort import cohorts
from annotator.diagnosis.labelling import make_call, reference_classes, set_classes
from annotator.diagnosis.measuring import measure
from annotator.diagnosis.models import Classifier, classes_of
from annotator.diagnosis.ordering import why_no_suggestion
from annotator.diagnosis.tables import readers_table
from annotator.jobs.kinds import Queue
from annotator.projects.models import Role
from annotator.projects.services import create_project
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Label, Layer
from imaging.layout import Layout
from imaging.masks import IGNORE
from imaging.volume import Volume
from tests.factories import add_scan, client_of, make_project, make_user, phantom_case, run_jobs


def consult(api, scan, first, **asked):
    url = f"/api/scans/{scan.pk}/diagnosis/"
    api.put(url, {"name": first}, format="json")
    assert api.post(f"{url}suggestion/", asked, format="json").status_code == 202
    run_jobs(Queue.ADAPTATION)
    return api.get(url).json()


def test_a_suggestion_waits_for_each_readers_own_call_which_it_then_fixes(project, api, labelled, train):
    assert train().state == "done"
    scan, other = labelled["p13"], client_of(make_user("other", project, Role.READER))
    url = f"/api/scans/{scan.pk}/diagnosis/"
    assert api.post(f"{url}suggestion/").json()["detail"] == "Make your own call first."
    assert api.put(url, {"name": "Ill"}, format="json").json()["suggestion"] is None

    suggestion = consult(api, scan, "Well")["suggestion"]

    assert (suggestion["level"], suggestion["standing"]) == ("high", "The classifier has never seen this patient.")
    assert [case["label"] for case in suggestion["similar"]] == ["Ill"] * 5
    assert other.put(url, {"name": "Ill"}, format="json").json()["suggestion"] is None
    assert api.put(url, {"name": "Ill"}, format="json").json()["call"] == {
        "first": "Well",
        "final": "Ill",
        "asked": True,
    }
    assert next(iter(readers_table(project).rows)) == ["Accuracy", 0, 1, 1]
    assert "drawn unaided" in api.post(f"{url}suggestion/", {"index": 0}, format="json").json()["detail"]

    alike = consult(other, scan, "Ill")["suggestion"]["similar"]
    assert {(case["scan"], case["name"], case["label"]) for case in alike} == {(None, "Another patient", "Ill")}
    assert {case["name"] for case in suggestion["similar"]} <= set(labelled)

    trained_on = consult(api, labelled["p1"], "Ill", index=1)
    assert "left this patient out" in trained_on["suggestion"]["standing"]
    assert "p1" not in [case["name"] for case in trained_on["suggestion"]["similar"]]

    project.readers_per_scan = 2
    project.save()
    assert api.get(url).json()["suggestion"] is None

    classifier = Classifier.objects.get()
    assert set(classifier.patients.values_list("split", "split_fixed")) == {("train", True)}
    delete_patients(project, project.patients.filter(name="p0"))
    assert not Classifier.objects.exists()
    assert not default_storage.exists(classifier.file)


def test_a_liver_project_is_classified_in_soft_tissue_and_only_in_the_plane_it_knows(transactional_db, tmp_path):
    project = create_project("Liver", [Layer("organs", (Label(1, "Liver", "#ffffff", "liver"),))])
    random, coronal = np.random.default_rng(0), Layout((1, 0, 2)).grid(Grid.axial((56, 2, 56), (2, 5, 2)))
    for number in range(10):  # They differ only below the soft-tissue window, where the lung window would see it.
        hu = random.normal(-800, 6 + 100 * (number % 2), (2, 56, 56)).astype(np.int16)
        add_scan(project, Volume(hu, Grid.axial(hu.shape, (5, 2, 2))), name=f"p{number}", diagnosis="ab"[number % 2])
    other = add_scan(project, Volume(hu, coronal), name="coronal")

    for arguments in (["classify", "--positive=a", "--model=ltep"], ["burden", f"--out={tmp_path}/scans.csv"]):
        done = CliRunner().invoke(main, [*arguments, "--project=Liver"])
        assert done.exit_code == 0, done.output

    assert Classifier.objects.get().auc == pytest.approx(0.5)
    assert why_no_suggestion(other) == "The classifier was trained on axial slices, and these are coronal."
    assert "classified 10" in done.output
    assert "lung" not in (tmp_path / "scans.csv").read_text()


def test_a_suggestions_risk_is_of_the_classes_that_count_as_risk_now(project, api, labelled, train):
    train()
    scan = labelled["p13"]
    url, before = f"/api/scans/{scan.pk}/diagnosis/", consult(api, scan, "Well")["suggestion"]
    classes = classes_of(project)

    set_classes(project, [replace(each, positive=not each.positive) for each in classes])

    after = api.get(url).json()["suggestion"]
    assert (after["risk"], after["level"]) == (pytest.approx(1 - before["risk"]), "low")
    assert "when the risk was that of Ill" in after["classifier"]["caveat"]
    assert readers_table(project).rows == []

    set_classes(project, [*(replace(each, positive=False) for each in classes), ScanClass("New", positive=True)])
    assert "other classes" in api.get(url).json()["no_suggestion"]

    set_classes(project, classes)
    assert api.get(url).json()["suggestion"] == before
    assert readers_table(project).rows


def test_the_commands_write_the_report_and_the_table(project, lead, labelled, add_case, tmp_path):
    outside = make_project("Elsewhere", lead=lead)
    for number in range(4):
        add_case(f"o{number}", number % 2, to=outside, diagnosis=["Well", "Ill"][number % 2])
    volume, masks = phantom_case()
    store_confirmed(add_scan(project, volume, name="=masked"), masks, source=Reading.Source.IMPORTED)
    masks_in_part = masks | {"lesions": np.where(np.arange(8)[:, None, None] < 4, masks["lesions"], np.uint8(IGNORE))}
    store_confirmed(add_scan(project, name="begun"), masks_in_part, source=Reading.Source.IMPORTED)
    options = ["--positive", "ill", "--model", "ltep", "--model", "alexnet", "--mirror", "--outside", "Elsewhere"]

    trained = CliRunner().invoke(main, ["classify", "--project", "Study", *options, "--out", str(tmp_path), "--json"])
    tabulated = CliRunner().invoke(main, ["burden", "--project", "Study", "--out", str(tmp_path / "scans.csv")])

    assert (trained.exit_code, tabulated.exit_code) == (0, 0), trained.output + tabulated.output
    assert json.loads(trained.stdout)["auc"]["LTeP + RBF-SVM"] == 1
    assert "AlexNet + RBF-SVM was not run" in (tmp_path / "report.html").read_text()
    measures = {
        row["Measure"]: row for row in csv.DictReader(io.StringIO((tmp_path / "tables/measures.csv").read_text()))
    }
    assert list(measures["Scans"].values())[1:] == ["12", "2", "4", "12"]
    assert measures["AUC"]["Outside: Elsewhere"] == "1.0"
    scans = {row["scan"]: row for row in csv.DictReader(io.StringIO((tmp_path / "scans.csv").read_text()))}
    assert (scans["p12"]["class"], scans["p12"]["risk_level"], scans["p12"]["lesion_ml"]) == ("well", "low", "")
    assert (scans["begun"]["lesions_confirmed"], scans["begun"]["lesion_ml"]) == ("False", "")
    lesion_ml = ((masks["lesions"] > 0).sum(axis=(1, 2)) * volume.grid.voxel_ml).sum()
    assert float(scans["'=masked"]["lesion_ml"]) == pytest.approx(lesion_ml)


def test_training_says_what_it_lacks(project, api, labelled, train):
    url, strange = f"/api/projects/{project.pk}/diagnosis/training/", make_project("Theirs", lead=make_user("them"))

    assert "There are: Ill 6, Well 6." in train(folds=10).message
    assert "no classifier 'magic'" in api.post(url, {"recipes": ["magic"]}, format="json").json()["detail"]
    assert api.post(url, {"outside": strange.pk}, format="json").status_code == 404


def test_a_scans_class_is_the_tables_or_else_that_of_most_first_calls(project, lead, add_case):
    classes, readers = PRESETS["rsna"], [lead, make_user("second"), make_user("third")]
    set_classes(project, classes)
    tabled, agreed, tied = add_case("a", 0, diagnosis="atypical"), add_case("b", 0), add_case("c", 0)
    calls = {tabled: ["Typical"], agreed: ["Typical", "Negative", "Negative"], tied: ["Typical", "Negative"]}
    for scan, names in calls.items():
        for reader, name in zip(readers, names, strict=False):
            make_call(scan, reader, name)

    found = {pk: each.name for pk, each in reference_classes(project, classes).items()}

    assert found == {tabled.pk: "Atypical", agreed.pk: "Negative"}
    with pytest.raises(InputError, match="already used Negative, Typical"):
        set_classes(project, PRESETS["co-rads"])


def test_a_patient_who_was_trained_on_is_no_part_of_the_outside_test(project, labelled, add_case):
    other, pseudonym = make_project("Elsewhere"), "CL-AAAAAAAAAA"
    add_case("first visit", 1, patient=pseudonym, diagnosis="Ill")
    add_case("second visit", 1, to=other, patient=pseudonym, diagnosis="Ill")
    namesake = add_case("p1", 1, to=other, diagnosis="Ill")

    _, tests, _ = cohorts(project, 5, other)

    assert tests[-1].scans == [namesake]


def test_lesions_imported_alone_get_a_percentage_before_any_worker_has_run(db, project):
    volume, masks = phantom_case()
    reading = store_confirmed(add_scan(project, volume), {"lesions": masks["lesions"]}, source=Reading.Source.IMPORTED)
    reading.refresh_from_db()

    burden = measure(reading)

    true_percent = 100 * np.count_nonzero(masks["lesions"]) / np.count_nonzero(masks["lungs"] | masks["lesions"])
    assert burden.figures["lesion_percent"] == pytest.approx(true_percent, rel=0.25)
    assert not burden.lungs_confirmed
