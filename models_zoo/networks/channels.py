"""Which sequences a network reads, and how it scales their values. Importing it does not load torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from imaging.errors import InputError
from imaging.volume import Modality, Volume


class UnsuitableScanError(InputError):
    """The scan is not of the kind that a model reads."""


@dataclass(frozen=True)
class Channel:
    """A sequence, which may have no `name`. Without a `window_hu`, each scan is standardised by its own values."""

    name: str
    modality: str
    window_hu: tuple[int, int] | None = None

    @property
    def key(self) -> str:
        """Its name for comparing, which is empty if it says no more than the modality."""
        return "" if self.name == self.modality else self.name.casefold()

    @property
    def title(self) -> str:
        return f"{self.name} ({self.modality})" if self.key else self.modality


def positions_of(channels: Sequence[Channel], offered: Sequence[Channel]) -> list[int]:
    """Which of the `offered` sequences each channel reads: by name, or in order where one side has no names.

    A network without channels has a chest recipe, and reads the first sequence of a CT scan.
    """
    wanted, keys = channels or [Channel("", Modality.CT)], [each.key for each in offered]
    if not channels:
        found = [0]
    elif all(keys) and all(channel.key for channel in channels):
        found = [keys.index(channel.key) for channel in channels if channel.key in keys]
    else:
        found = list(range(len(offered)))
    if [offered[position].modality for position in found] != [channel.modality for channel in wanted]:
        reads, has = (", ".join(each.title for each in side) for side in (wanted, offered))
        raise UnsuitableScanError(f"The model reads {reads}, not {has}.")
    return found


def sequences_for(channels: Sequence[Channel], volume: Volume) -> list[Volume]:
    offered = volume.sequences
    found = [offered[n] for n in positions_of(channels, [Channel(each.sequence, each.modality) for each in offered])]
    if any(channel.window_hu and not each.calibrated for channel, each in zip(channels, found, strict=False)):
        raise UnsuitableScanError("The model reads Hounsfield units, and this scan is not in them.")
    return found


def refusal_of(channels: Sequence[Channel], volume: Volume) -> str:
    """Why a network cannot read a scan, or "" if it can."""
    try:
        sequences_for(channels, volume)
    except UnsuitableScanError as error:
        return str(error)
    return ""
