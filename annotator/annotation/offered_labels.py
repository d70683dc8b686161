"""Which labels a reader could choose from when they saved a slice. It says nothing about any other."""

from collections.abc import Collection

from imaging.layers import Layer


def present_values(layer: Layer) -> dict[int, int]:
    """Each stored value that stands for a label in use, with that label's value."""
    return {value: value for value in layer.values} | {old: new for old, new in layer.former_values if new}


def offered_text(layer: Layer, known: Collection[int] | None = None) -> str:
    """For `SliceVersion.offered`. `known` are the values that the reader's page had, if not today's."""
    values = present_values(layer)
    offered = values if known is None else {*known, *(value for value in values if values[value] in known)}
    return ",".join(map(str, sorted(offered)))


def unreviewed_labels(layer: Layer, offered: str, absent: Collection[int]) -> set[int]:
    reviewed = {*map(int, offered.split(",")), *absent}
    return {present for value, present in present_values(layer).items() if value not in reviewed}
