"""A scan to learn from."""

from collections.abc import Callable
from dataclasses import dataclass

from imaging.masks import Mask
from imaging.truth import Unreviewed
from imaging.volume import Volume


@dataclass(frozen=True)
class Example:
    """A scan in the standard layout that is read only when needed, so any number of them can be listed.

    `truth(layer_name)` holds `IGNORE` wherever nothing is confirmed, and is None when the scan lacks the layer. On
    the slices in `unreviewed(layer_name)`, its background may hide the labels listed there.
    """

    name: str
    volume: Callable[[], Volume]
    truth: Callable[[str], Mask | None]
    unreviewed: Callable[[str], Unreviewed] = lambda layer: {}


@dataclass(frozen=True)
class Unlabelled:
    """A scan without truth. `volume()` is None if it may no longer be learned from."""

    name: str
    volume: Callable[[], Volume | None]
