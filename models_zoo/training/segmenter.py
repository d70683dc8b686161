"""The stage of a training in which a layer's segmenter learns: from confirmed scans, and then unlabelled ones too."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from models_zoo.example import Example, Unlabelled
from models_zoo.networks.device import place
from models_zoo.networks.segmenter import fit_segmenter
from models_zoo.training.best import remember_if_best, return_to_best
from models_zoo.training.fitting import Budget
from models_zoo.training.plan import TrainingPlan
from models_zoo.training.slice_bank import SliceBank
from models_zoo.training.streaming import SliceStream
from models_zoo.training.teacher import Teacher

# About a second's work. A segmenter stopped sooner would propose nonsense.
LEAST_STEPS = 20
# The shares of its time that go to reading more confirmed scans, and to the teacher's answers.
STREAMING_SHARE, TEACHING_SHARE, TEACHER_HEAD_START = 0.15, 0.08, 0.04
# The teacher is worth learning from after this share of the training.
TEACHING_FROM = 0.4
TEACHER_BYTES, VALIDATION_BYTES = 256 * 2**20, 128 * 2**20
FEWEST_SCANS_TO_TEACH = 4
LEAST_TO_TEACH, LEAST_TO_VALIDATE = Budget(15, 500), Budget(120, 4000)
VALIDATED_AT, VALIDATION_READING_SHARE = (0.4, 0.55, 0.7, 0.85), 0.02


def train_segmenter(
    plan: TrainingPlan,
    confirmed: SliceStream[Example],
    unlabelled: Sequence[Unlabelled],
    validation: Sequence[Example],
    budget: Budget,
    on_step: Callable[[float], None],
    slowness: float = 1,
) -> None:
    """A network of `slowness` times the fast one's needs that much more time to be taught, or scored on the way."""
    place(plan.segmenter)
    bank, rng = confirmed.bank, confirmed.bank.rng
    worth = budget.whole * (1 / slowness)
    # Where crops are turned by any angle, pseudo-labels were measured to do harm.
    gains = worth.reaches(LEAST_TO_TEACH) and not plan.settings.rotates_freely
    teaches = gains and sum(x.has_labels for x in bank.scans) >= FEWEST_SCANS_TO_TEACH
    teacher = Teacher(plan, bank)
    shuffled = [unlabelled[position] for position in rng.permutation(len(unlabelled))] if teaches else []
    pseudo_labelled = SliceStream(shuffled, teacher.read, TEACHER_BYTES, rng)
    held_out = _validation_bank(plan, validation if worth.reaches(LEAST_TO_VALIDATE) else (), budget, bank)
    checks = [fraction for fraction in VALIDATED_AT if held_out and fraction > budget.start]

    def after_step(fraction: float) -> None:
        confirmed.after_step(budget, STREAMING_SHARE)
        if shuffled or checks:
            teacher.after_step()
        if fraction >= TEACHING_FROM and teacher.is_ready:
            pseudo_labelled.after_step(budget, TEACHING_SHARE, TEACHER_HEAD_START)
        if checks and fraction >= checks[0]:
            remember_if_best(plan, teacher.network, held_out, checks.pop(0))
        on_step(fraction)

    fit_segmenter(
        plan.segmenter.train(),
        bank,
        plan.settings,
        replace(budget, least_steps=LEAST_STEPS),
        after_step,
        pseudo_labelled=pseudo_labelled.bank,
        losses=plan.losses,
    )
    return_to_best(plan, held_out)


def _validation_bank(plan: TrainingPlan, examples: Sequence[Example], budget: Budget, beside: SliceBank) -> SliceBank:
    """Read through a plan of their own, so that the model's record and recipe take nothing from them."""
    apart = TrainingPlan(plan.layer, plan.settings, [], plan.segmenter)
    stream = SliceStream(examples, partial(apart.read, rng=beside.rng), VALIDATION_BYTES, beside.rng)
    deadline = time.monotonic() + VALIDATION_READING_SHARE * budget.seconds
    while stream.unread and stream.room > 0 and (budget.steps is not None or time.monotonic() < deadline):
        stream.read_next()
    return stream.update()
