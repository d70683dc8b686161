"""Changing a project's layers. No stored mask or revision is rewritten, so the history and its authors stay."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F

from annotator.annotation.choosing_truth import settle_scans
from annotator.annotation.confirmation import recount
from annotator.annotation.models import Reading
from annotator.iterations.choosing import proposers_changed
from annotator.jobs.kinds import MEASURE_AGREEMENT, SCORE
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import MAX_LAYERS, Project, ProjectLayer
from annotator.projects.services import check_nesting, create_layer, lock_project
from annotator.review.models import Agreement
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.recipes import GENERAL, RECIPES
from models_zoo.catalogue import offered_for
from models_zoo.networks.architectures import FAST


def meaning_of(layer: Layer) -> object:
    """All that bears on what its masks say, or on how they are proposed. Names, colours and order do not."""
    return sorted((label.value, label.role) for label in layer.labels), layer.former_values, layer.recipe


@contextmanager
def changing_layers(project: Project) -> Iterator[None]:
    """Hold the project while its rows are changed, and then bring all that depends on them up to date."""

    def snapshot() -> dict[int, tuple[object, int | None]]:
        project.refresh_from_db()
        return {
            row.pk: (meaning_of(layer), row.within_id) for row, layer in project.all_layers.items() if not row.retired
        }

    with transaction.atomic():
        lock_project(project)
        before, values_before = snapshot(), {layer.id: set(layer.values) for layer in project.layers}
        yield
        after = snapshot()
        check_nesting(project.layers)
        if after == before:
            return
        list(project.scans.select_for_update(no_key=True).order_by("pk").values_list("pk"))
        project.layers_revision += 1
        project.save(update_fields=["layers_revision"])
        readings = Reading.objects.filter(scan__project=project)
        for layer in project.layers:
            if after[layer.id] != before.get(layer.id):
                recount(readings, layer)
                Agreement.objects.filter(layer=layer.id).delete()
            if set(layer.values) - values_before.get(layer.id, set()):
                # Nobody who has looked at a slice so far was looking for this.
                readings.update(to_revisit=F("seen"))
        settle_scans(project, project.scans.all())
        proposers_changed(project)
        enqueue_once(SCORE, project)
        if project.readers_per_scan > 1:
            enqueue_once(MEASURE_AGREEMENT, project)


def row_of(project: Project, layer: Layer) -> ProjectLayer:
    return project.layer_rows.get(pk=layer.id)


def require_free_name(project: Project, name: str, of: ProjectLayer | None = None) -> None:
    """A former name stays with its layer, or a page that still uses it would save into another."""
    for row in project.all_layers:
        if row != of and name in (row.name, *row.former_names):
            if row.name != name:
                raise InputError(f"The layer {row.name} used to be called {name}; choose another name.")
            raise InputError(f"There is already a layer called {name}{', which is retired' * row.retired}.")


def require_room(project: Project) -> None:
    if len(project.layers) >= MAX_LAYERS:
        raise InputError(f"A project may have {MAX_LAYERS} layers.")


def add_layer(project: Project, layer: Layer) -> Layer:
    """Unless it is auxiliary, no scan is finished any more until it has this layer too."""
    with changing_layers(project):
        require_free_name(project, layer.name)
        require_room(project)
        row = create_layer(project, layer, 1 + max(each.position for each in project.all_layers))
        row.within_id = project.layer(layer.within).id if layer.within else None
        row.save()
    return project.layer(layer.name)


def change_layer(
    project: Project, layer: Layer, *, name: str | None = None, recipe: str | None = None, within: str | None = None
) -> Layer:
    """What is None stays as it is. An empty `within` means no layer."""
    with changing_layers(project):
        row = row_of(project, layer)
        if name not in (None, row.name):
            require_free_name(project, name or "", of=row)
            row.name, row.former_names = name or "", sorted({*row.former_names, row.name} - {name})
        if recipe is not None:
            row.recipe = recipe
            if row.model not in offered_for(Layer(row.name, (), RECIPES.get(recipe, GENERAL))):
                row.model = FAST
        if within is not None:
            row.within_id = project.layer(within).id if within else None
        row.save()
    return project.layer_by_id(layer.id)


def set_layer_retired(project: Project, layer: Layer, retired: bool) -> None:
    """A retired layer is not shown, learned or exported. Its masks and models are kept, for when it is restored."""
    with changing_layers(project):
        row = row_of(project, layer)
        if retired and [each.id for each in project.layers] == [layer.id]:
            raise InputError("A project needs at least one layer.")
        if row.retired and not retired:
            require_room(project)
        row.retired = retired
        row.save()


def order_layers(project: Project, layers: Sequence[Layer]) -> None:
    with changing_layers(project):
        if sorted(layer.id for layer in layers) != sorted(layer.id for layer in project.layers):
            raise InputError(f"Name each layer once: {', '.join(layer.name for layer in project.layers)}.")
        for position, layer in enumerate(layers):
            project.layer_rows.filter(pk=layer.id).update(position=position)
