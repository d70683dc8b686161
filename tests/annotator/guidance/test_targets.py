from annotator.iterations.choosing import activate, choose, proposers_changed
from annotator.iterations.summary import describe_in_use
from annotator.jobs.kinds import TRAIN, Queue
from annotator.projects.models import Project
from annotator.scans.models import Split
from imaging.layers import LESIONS
from models_zoo.example import Example
from models_zoo.training.layers import train_layers
from tests.annotator.guidance.conftest import chest_case
from tests.factories import run_jobs


def measure(study):
    proposers_changed(study.project)
    run_jobs(Queue.PROPOSALS)


def shown_dice(study, api):
    """The card's, which must be that of the other pages."""
    target = api.get(f"{study.url}learning/").json()["target"]
    assert target["dice"] == describe_in_use(Project.objects.get())[-1]["dice"]
    assert f"{target['dice']:.3f}" in target["summary"]
    return target["dice"]


def test_the_lead_is_told_when_the_target_is_reached_and_accepts_or_asks_for_more(study, api):
    url = f"{study.url}learning/"
    assert "no validation Dice" in api.get(url).json()["target"]["summary"]
    (scan,) = study.add(confirmed=True, split=Split.VALIDATION)
    for _ in range(3):
        study.iterate().scores.create(patient=scan.patient, dice=0.75, previous_dice=0.75, assisted=False)
    assert "has not been measured" in api.get(url).json()["target"]["summary"]
    measure(study)
    dice = shown_dice(study, api)

    assert api.patch(url, {"target_dice": dice + 0.001}).json()["target"]["standing"] == "levelled_off"
    assert api.patch(url, {"target_dice": dice}).json()["target"]["standing"] == "reached"
    assert api.post(f"{url}accept/").json()["target"]["accepted_by"] == "lead"
    assert not Project.objects.get().auto_train
    assert api.post(f"{url}another-round/").json()["target"]["accepted_by"] is None
    assert Project.objects.get().auto_train
    assert "iteration is running" in api.post(f"{url}accept/").json()["detail"]


def test_the_card_shows_what_is_in_use_after_a_rollback_a_deletion_and_a_classical_choice(study, api):
    scans, url = study.add(2, confirmed=True, split=Split.VALIDATION), f"{study.url}learning/"
    measure(study)
    first = shown_dice(study, api)
    volume, masks = chest_case(100)
    study.models = train_layers([Example("seen", lambda: volume, masks.get)], study.project.layers[1:], steps=2)
    for _ in range(3):
        study.iterate().scores.create(patient=scans[0].patient, dice=0.1, previous_dice=0.1, assisted=False)
    measure(study)
    assert shown_dice(study, api) != first

    activate(study.version)
    run_jobs(Queue.PROPOSALS)
    assert shown_dice(study, api) == first
    assert [api.get(url).json()["target"][key] for key in ("iteration", "standing")] == [1, "improving"]

    scans[1].patient.delete()
    alone = shown_dice(study, api)
    assert alone != first

    choose(study.project, {LESIONS: "threshold"})
    run_jobs(Queue.PROPOSALS)
    assert shown_dice(study, api) != alone
    assert "In use: Classical method (threshold)" in api.get(url).json()["target"]["summary"]
    assert "none to accept" in api.post(f"{url}accept/").json()["detail"]


def test_each_layer_has_its_own_target_and_iterations_stop_once_both_are_accepted(abdomen, api):
    abdomen.add(confirmed=True, split=Split.VALIDATION)
    measure(abdomen)
    url = f"{abdomen.url}learning/"

    liver = api.patch(url, {"target_dice": 0.1}).json()
    lesions = api.patch(url, {"layer": "lesions", "target_dice": 1}).json()

    assert (liver["layer"], liver["layers"]) == ("liver", ["liver", "lesions"])
    assert [each["target"]["standing"] for each in (liver, lesions)] == ["reached", "improving"]
    assert [each["target"]["dice"] for each in (liver, lesions)] == [
        x["dice"] for x in describe_in_use(abdomen.project)
    ]
    assert api.post(f"{url}accept/").json()["policy"]["target_dice"] == 0.1
    assert Project.objects.get().auto_train
    assert api.post(f"{url}accept/?layer=lesions").json()["target"]["accepted_by"] == "lead"
    assert not Project.objects.get().auto_train
    assert api.post(f"{url}another-round/?layer=lesions").json()["target"]["accepted_by"] is None
    assert api.get(url).json()["target"]["accepted_by"] == "lead"


def test_an_iteration_leaves_an_accepted_layer_alone(abdomen, api, monkeypatch):
    def briefly(examples, layers, **options):
        return train_layers(examples, layers, steps=2, start_from=options["start_from"])

    monkeypatch.setattr("annotator.iterations.training.train_layers", briefly)
    (confirmed,), _ = abdomen.add(confirmed=True), abdomen.add()
    abdomen.rank()
    api.post(f"{abdomen.url}learning/accept/?layer=lesions")

    api.post(f"{abdomen.url}learning/another-round/?layer=liver")
    run_jobs(TRAIN.queue)

    (version,) = abdomen.project.iterations.get(number=2).versions.all()
    assert version.layer.name == "liver"
    assert set(version.patients.all()) == {confirmed.patient}
