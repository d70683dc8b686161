import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from imaging.layout import Plane
from imaging.metrics.overlap import dice
from models_zoo.example import Unlabelled
from models_zoo.networks.layer_model import LayerModel
from models_zoo.training import layers as training
from models_zoo.training import schedule, segmenter, streaming, teacher
from models_zoo.training.checkpoint import Checkpoint
from models_zoo.training.fitting import Budget
from models_zoo.training.layers import train_layers
from models_zoo.training.plan import TrainingPlan
from models_zoo.training.slice_bank import SliceBank
from models_zoo.training.streaming import SliceStream
from models_zoo.training.teacher import Teacher
from tests.trained import LESIONS, LUNGS, UNSEEN, masks_of, models, phantom

SMALL = (14, 48, 48)


def copies(count, example=None):
    return [replace(example or phantom(0, SMALL), name=f"scan-{n}") for n in range(count)]


def plan_of(layer):
    model = models()[layer.name]
    return TrainingPlan.starting(layer, model.settings, model, None)


def test_every_slice_of_a_project_ten_times_the_bank_passes_through_it():
    plan, rng = plan_of(LESIONS), np.random.default_rng(0)
    scan_bytes = plan.read(copies(1)[0], 2**30, rng)[0].nbytes
    stream = SliceStream(copies(20), lambda example, room: plan.read(example, room, rng), 2 * scan_bytes, rng)

    for _ in range(200):
        stream.read_next()
        assert sum(scan.nbytes for scan in stream.update().scans) <= 3 * scan_bytes

    assert plan.slices == {f"scan-{n}": set(range(14)) for n in range(20)}


@pytest.mark.parametrize(("steps", "left_out"), [(1, True), (12, False)])
def test_a_longer_training_reads_more_of_a_project_too_large_for_memory(monkeypatch, steps, left_out):
    monkeypatch.setattr(training, "BANK_BYTES", 1)
    monkeypatch.setattr(streaming, "STEPS_A_SCAN", 2)

    record = train_layers(copies(6), [LESIONS], steps=steps)["lesions"].record

    assert record["scans"] == (1 if left_out else 6)
    assert ("There was no time to read 5 of the scans, chosen at random." in record["notes"]) == left_out


def test_a_project_that_fits_in_memory_is_read_once():
    read = []
    examples = [replace(each, truth=lambda layer, x=each: read.append(x.name) or x.truth(layer)) for each in copies(2)]

    train_layers(examples, [LESIONS], steps=2 * streaming.STEPS_A_SCAN)

    assert sorted(read) == ["scan-0", "scan-1"]


def test_the_teacher_labels_only_what_it_is_sure_of_and_leaves_room_for_a_label_that_it_never_saw():
    plan, rng, unseen = plan_of(LUNGS), np.random.default_rng(0), phantom(UNSEEN)
    right_only = replace(phantom(0), truth=lambda layer: phantom(0).truth(layer) % 2)
    taught = SliceBank([plan.read(right_only, 2**30, rng)[0]], rng)

    answered, _ = Teacher(plan, taught).read(Unlabelled("new", unseen.volume), 0)

    wanted = plan.read(unseen, 2**30, rng)[0].soft_labels.argmax(dim=1)
    known = answered.soft_labels.any(dim=1).bool()
    assert 0.5 < known.float().mean() < 1
    assert (answered.soft_labels.argmax(dim=1) > 0)[known].eq((wanted > 0)[known]).float().mean() > 0.995
    assert answered.unreviewed.unique(dim=0).tolist() == [[False, True]]


@pytest.mark.parametrize("scans", [segmenter.FEWEST_SCANS_TO_TEACH - 1, segmenter.FEWEST_SCANS_TO_TEACH])
def test_unlabelled_scans_are_learned_from_once_there_are_enough_confirmed_ones(monkeypatch, scans):
    monkeypatch.setattr(segmenter, "LEAST_TO_TEACH", Budget(steps=1))
    monkeypatch.setattr(streaming, "STEPS_A_SCAN", 1)
    monkeypatch.setattr(teacher, "STEPS_BEFORE_TEACHING", models()["lesions"].total_steps)
    unlabelled = [Unlabelled("usable", phantom(1, SMALL).volume), Unlabelled("moved", lambda: None)]

    taught, plain = (
        train_layers(copies(scans), [LESIONS], steps=6, unlabelled=given, start_from=models())["lesions"]
        for given in ({"lesions": unlabelled}, {})
    )

    enough = scans == segmenter.FEWEST_SCANS_TO_TEACH
    assert (taught.record["unlabelled_examples"], taught.record["scans"]) == (["usable"] * enough, scans)
    assert torch.equal(taught.segmenter.head.weight, plain.segmenter.head.weight) != enough
    assert b"usable" not in taught.to_bytes()


@pytest.mark.parametrize(("architecture", "steps_before_teaching"), [("fast", 7), ("pspnet", 0)])
def test_a_barely_trained_or_slow_network_is_neither_taught_nor_scored(
    monkeypatch, architecture, steps_before_teaching
):
    monkeypatch.setattr(segmenter, "LEAST_TO_TEACH", Budget(steps=6))
    monkeypatch.setattr(segmenter, "LEAST_TO_VALIDATE", Budget(steps=6))
    monkeypatch.setattr(streaming, "STEPS_A_SCAN", 1)
    monkeypatch.setattr(teacher, "STEPS_BEFORE_TEACHING", steps_before_teaching)
    scored, other = [], phantom(1, SMALL)

    model = train_layers(
        copies(4),
        [LESIONS],
        steps=6,
        architectures={"lesions": architecture},
        changes={"crop_pixels": 48, "batch_size": 2},
        unlabelled={"lesions": [Unlabelled("new", other.volume)]},
        validation=[replace(other, truth=lambda layer: scored.append(layer))],
    )["lesions"]

    assert (model.record["unlabelled_scans"], bool(scored)) == (0, architecture == "fast")


@pytest.mark.parametrize(("known", "is_read"), [(Plane.AXIAL, True), (Plane.OBLIQUE, True), (Plane.SAGITTAL, False)])
def test_the_teacher_leaves_out_a_scan_at_right_angles_to_all_that_it_has_learned(known, is_read):
    plan, rng = plan_of(LESIONS), np.random.default_rng(0)
    bank = SliceBank([plan.read(phantom(0, SMALL), 2**30, rng)[0]], rng)
    plan.planes = {known}

    assert bool(Teacher(plan, bank).read(Unlabelled("axial", phantom(1, SMALL).volume), 0)) == is_read


def test_a_resumed_training_goes_on_to_the_scans_that_it_had_not_reached_and_remembers_the_others(monkeypatch):
    monkeypatch.setattr(training, "BANK_BYTES", 1)
    monkeypatch.setattr(schedule, "CHECKPOINT_SECONDS", 0)
    saved = [None]

    for _ in range(2):  # Each attempt has room and time for one scan.
        resume = saved[-1] and replace(Checkpoint.from_bytes(saved[-1].to_bytes()), done=0)
        record = train_layers(copies(2), [LESIONS], steps=1, resume=resume, on_checkpoint=saved.append)[
            "lesions"
        ].record

    assert record["scans"] == 2
    assert not any("no time to read" in note for note in record["notes"])


def test_a_resumed_training_remembers_the_scans_in_which_a_label_had_several_parts():
    plan = plan_of(LESIONS)
    plan.losses.append(1.0)
    plan.parts.single[1], plan.parts.several[1] = 30, 2

    saved = Checkpoint.from_bytes(Checkpoint(0.5, {}, {"lesions": plan.snapshot()}, {}).to_bytes())

    assert TrainingPlan.resuming(LESIONS, saved.in_training["lesions"], None).parts == plan.parts


@pytest.mark.parametrize(("degrees", "learned"), [(20, 1), (180, 0)])
def test_a_recipe_that_rotates_by_any_angle_has_no_teacher(monkeypatch, degrees, learned):
    monkeypatch.setattr(segmenter, "LEAST_TO_TEACH", Budget(steps=1))
    monkeypatch.setattr(streaming, "STEPS_A_SCAN", 1)
    options = {"changes": {"rotation_degrees": degrees}, "start_from": models()}
    unlabelled = {"lesions": [Unlabelled("usable", phantom(1, SMALL).volume)]}

    model = train_layers(copies(4), [LESIONS], steps=3, unlabelled=unlabelled, **options)["lesions"]

    assert model.record["unlabelled_scans"] == learned


@pytest.mark.parametrize("killed_at", [0.05, 0.3, 0.6, 0.9])
def test_an_interrupted_training_goes_on_from_its_checkpoint(monkeypatch, killed_at):
    monkeypatch.setattr(schedule, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "LEAST_CORRECTOR_STEPS", 5)
    saved, later = [], []

    def keep(checkpoint):
        if checkpoint.done >= killed_at:
            saved.append(checkpoint.to_bytes())
            raise InterruptedError

    def train(**options):
        return train_layers([phantom(0), phantom(1)], [LUNGS, LESIONS], steps=28, start_from=models(), **options)

    with pytest.raises(InterruptedError):
        train(on_checkpoint=keep)
    checkpoint = Checkpoint.from_bytes(saved[0])
    trained = train(resume=checkpoint, on_checkpoint=lambda each: later.append(each.done))

    assert checkpoint.done <= later[0] <= later[-1] < 1
    assert len(later) == pytest.approx(28 * (1 - checkpoint.done), abs=3)
    assert [trained[name].record["steps"] for name in ("lungs", "lesions")] == pytest.approx([4, 11], abs=1)
    assert all(trained[name] is model for name, model in checkpoint.finished.items())
    assert trained["lesions"].total_steps == models()["lesions"].total_steps + trained["lesions"].record["steps"]
    assert "slices_of_examples" not in trained["lesions"].record
    unseen = phantom(UNSEEN)
    assert dice(masks_of(unseen.volume(), [LUNGS, LESIONS], trained)["lesions"], unseen.truth("lesions")) > 0.5


def test_a_training_that_gets_worse_on_the_validation_scans_keeps_its_earlier_weights(monkeypatch):
    monkeypatch.setattr(segmenter, "LEAST_TO_VALIDATE", Budget(steps=1))
    misleading = replace(phantom(0), truth=lambda layer: np.zeros_like(phantom(0).truth(layer)))

    model = train_layers([misleading], [LESIONS], steps=20, start_from=models(), validation=[phantom(1)])["lesions"]

    assert any(note.startswith("The weights from") for note in model.record["notes"])
    assert model.record["examples"] == ["phantom-0"]
    assert (
        dice(masks_of(phantom(1).volume(), [LESIONS], {"lesions": model})["lesions"], phantom(1).truth("lesions")) > 0.5
    )


def test_a_widened_network_gives_the_same_answers_and_can_use_its_new_channels():
    narrow, planes = copy.deepcopy(models()["lesions"].segmenter).cpu(), torch.randn(2, 3, 32, 32)

    wide = narrow.widened(2).eval()

    assert torch.allclose(wide(planes), narrow(planes), atol=1e-3)
    wide(planes).sum().backward()
    assert wide.head.weight.grad[:, narrow.head.in_channels :].any()


def test_a_long_budget_widens_the_network_for_good():
    def trained(previous, **budget):
        return train_layers(copies(1), [LESIONS], steps=1, start_from={"lesions": previous}, **budget)["lesions"]

    assert trained(models()["lesions"], seconds=45).settings.width == 1
    wide = LayerModel.from_bytes(trained(models()["lesions"], seconds=3600).to_bytes())
    assert (wide.settings.width, wide.segmenter.head.in_channels) == (2, 32)
    assert trained(wide, seconds=45).settings.width == 2
