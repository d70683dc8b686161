"""TEMPORARY: goes with its last caller."""

from typing import Any

from annotator.iterations.in_use import load_model


def active_versions(project: Any) -> Any:
    return project.model_versions.filter(active=True)


def load_models(versions: Any) -> Any:
    return {version.layer.name: load_model(version) for version in versions}
