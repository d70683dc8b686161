"""What sets a layer's order, and how far the layer is from its target, in sentences."""

from typing import Any

from active_learning.selection.stopping import PATIENCE, Standing, standing
from annotator.annotation.truth import truths
from annotator.guidance.models import Policy, Target
from annotator.guidance.sources import engines_of
from annotator.iterations.in_use import InUse, in_use
from annotator.iterations.validation import figures_in_use
from annotator.projects.models import Project
from annotator.scans.models import Split
from imaging.layers import Layer, main_layers


def ranking_status_of_all(project: Project) -> str:
    """A line for each layer, or one for all if they agree."""
    by_layer = {layer.name: ranking_status(project, layer) for layer in main_layers(project.layers)}
    if len(different := set(by_layer.values())) == 1:
        return different.pop()
    return "\n".join(f"{name.capitalize()}: {status}" for name, status in by_layer.items())


def ranking_status(project: Project, layer: Layer) -> str:
    selector, learned = Policy.Selector(Policy.of(project).selector), engines_of(layer).defer("networks").last()
    if in_use(project)[layer.name].version is None:
        return "Nothing is ranked until a trained model is in use."
    if learned is None:
        return "The scans have not been ranked yet."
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


def progress_to_target(project: Project, layer: Layer) -> dict[str, Any]:
    proposers, target = in_use(project), Target.of(layer)
    used, figure = proposers[layer.name], figures_in_use(project, proposers).get(layer.name)
    dice = figure.dice if figure else None
    state = standing(dice, _gains(project, used), target.dice)
    accepted = used.version is not None and target.accepted_id == used.version.pk
    return {
        "standing": state,
        "summary": _unmeasured(project, used) if dice is None else _summary(used, state, dice, target.dice),
        "dice": dice,
        "iteration": used.version.iteration.number if used.version else None,
        "accepted_by": target.accepted_by.username if accepted and target.accepted_by else None,
    }


def _gains(project: Project, used: InUse) -> list[float]:
    """Each iteration's gain in Dice. After a rollback or a classical choice they say nothing of what is in use."""
    versions = list(project.model_versions.filter(layer=used.layer.id).defer("record").prefetch_related("scores"))
    if used.version != next((version for version in reversed(versions) if version.accepted), None):
        return []
    scores = [(version.validation_dice, version.previous_dice) for version in versions]
    return [dice - before for dice, before in scores if dice is not None and before is not None]


def _unmeasured(project: Project, used: InUse) -> str:
    name, earlier = used.layer.name, project.model_versions.filter(layer=used.layer.id, scores__isnull=False)
    if earlier.exists() or truths(project, used.layer, Split.VALIDATION).exists():
        return f"What is in use for {name} has not been measured on the validation patients yet. In use: {used.title}."
    return f"There is no validation Dice for {name} yet. It needs a confirmed validation patient and an iteration."


def _summary(used: InUse, state: Standing, dice: float, target: float | None) -> str:
    subject, short = f"Validation Dice for {used.layer.name}", f", short of the target of {target:g}" if target else ""
    if state == Standing.REACHED:
        verdict = f"is {dice:.3f}, which reaches the target of {target:g}."
    elif state == Standing.LEVELLED_OFF:
        verdict = f"has levelled off at {dice:.3f}{short}: {PATIENCE} iterations gained little."
    else:
        verdict = f"is {dice:.3f}{short}.{'' if target else ' No target is set.'}"
    return f"{subject} {verdict} In use: {used.title}."
