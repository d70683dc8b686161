"""What the engine goes by, and how far the project is from its target, in sentences."""

from typing import Any

from active_learning.selection.stopping import PATIENCE, Standing, standing
from annotator.guidance.models import Policy
from annotator.guidance.sources import lesion_versions, newest_engine
from annotator.projects.models import Project


def ranking_status(project: Project) -> str:
    selector, learned = Policy.Selector(Policy.of(project).selector), newest_engine(project)
    if learned is None:
        return "Nothing is ranked until an iteration has trained a lesion model."
    if selector != Policy.Selector.RILML:
        return f"Scans and regions are chosen by: {selector.label}."
    if learned.trial is None:
        return (
            "There are too few corrections to learn from, so the model's uncertainty (entropy) alone sets the order. "
            "The engine starts once three patients that a model had not yet trained on have been corrected."
        )
    trial = learned.trial
    scores = (
        f"average precision {trial['engine_ap']:.2f} against {trial['entropy_ap']:.2f}, "
        f"and better for {trial['patients_better']} of {trial['patients']} patients held out in turn"
    )
    if trial["won"]:
        return f"The engine sets the order. It finds errors better than entropy: {scores}."
    return f"Entropy alone sets the order, since the engine is not clearly better yet: {scores}."


def progress_to_target(project: Project) -> dict[str, Any]:
    policy, versions = Policy.of(project), list(lesion_versions(project).select_related("iteration").defer("record"))
    active = next((version for version in versions if version.active), None)
    gains = [
        v.validation_dice - v.previous_dice
        for v in versions
        if v.validation_dice is not None and v.previous_dice is not None
    ]
    dice = active.validation_dice if active else None
    state = standing(dice, gains, policy.target_dice)
    accepted = active is not None and policy.accepted_id == active.pk
    return {
        "standing": state,
        "summary": _summary(state, dice, policy.target_dice),
        "dice": dice,
        "iteration": active.iteration.number if active else None,
        "accepted_by": policy.accepted_by.username if accepted and policy.accepted_by else None,
    }


def _summary(state: Standing, dice: float | None, target: float | None) -> str:
    if state == Standing.UNMEASURED:
        return "There is no validation Dice for lesions yet. It needs a model and a confirmed validation patient."
    if state == Standing.REACHED:
        return f"Validation Dice for lesions is {dice:.3f}, which reaches the target of {target:g}."
    short = f", short of the target of {target:g}" if target else ""
    if state == Standing.LEVELLED_OFF:
        return (
            f"Validation Dice for lesions has levelled off at {dice:.3f}{short}: {PATIENCE} iterations gained little."
        )
    return f"Validation Dice for lesions is {dice:.3f}{short}.{'' if target else ' No target is set.'}"
