"""A scan to learn from."""

from collections.abc import Callable
from dataclasses import dataclass

from imaging.masks import Mask
from imaging.volume import Volume


@dataclass(frozen=True)
class Example:
    """A scan in the standard layout that is read only when needed, so any number of them can be listed.

    `truth(layer_name)` holds `IGNORE` wherever nothing is confirmed, and is None when the scan lacks the layer.
    """

    name: str
    volume: Callable[[], Volume]
    truth: Callable[[str], Mask | None]
