"""What a writer is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from imaging.layers import Label, Layer
from imaging.layout import Layout
from imaging.masks import IGNORE, Mask
from imaging.readers.own_exports import IGNORED
from imaging.resampling import regular_grid, to_regular
from imaging.volume import Volume

if TYPE_CHECKING:
    from pydicom import Dataset


@dataclass(frozen=True, eq=False)
class ContouredScan:
    """One scan and its truth, in the order in which it was acquired. A layer with nothing confirmed is absent.

    `headers` are those of its DICOM slices, if it had any. `assisted` names the layers drawn with a model's help.
    Unless `measured`, its pixel size is nominal. By layer name, `uid_labels` stand in for its labels where UIDs are
    derived, so that an export made again keeps them. For the same reason, a `body_part` overrules the headers'.
    `to_stored` is the turn to the slices on which it was contoured, and `windows` has one for each sequence, or none.
    """

    name: str
    checksum: str
    patient: str
    split: str
    volume: Volume
    masks: Mapping[Layer, Mask]
    contoured_at: datetime
    assisted: Sequence[str] = ()
    headers: Sequence["Dataset"] = ()
    measured: bool = True
    is_xray: bool = False
    uid_labels: Mapping[str, tuple[Label, ...]] = field(default_factory=dict)
    body_part: str = ""
    to_stored: Layout | None = None
    windows: Sequence[Sequence[float]] = ()

    def named_sequences(self) -> dict[str, Volume]:
        """By the name of its file or folder. Several are numbered as nnU-Net's channels are."""
        if not self.volume.others:
            return {self.name: self.volume}
        return {channel_name(self.name, number): each for number, each in enumerate(self.volume.sequences)}

    def on_regular_grid(self) -> Self:
        grid = self.volume.grid
        if grid.is_regular:
            return self
        volume = self.volume.regridded(regular_grid(grid), lambda voxels: to_regular(voxels[:], grid, voxels.min()))
        # Nobody has seen the corners that a tilted series leaves empty.
        masks = {layer: to_regular(mask, grid, fill=IGNORE) for layer, mask in self.masks.items()}
        return replace(self, volume=volume, masks=masks)

    def turned(self, turn: Layout) -> Self:
        masks = {layer: turn.array(mask) for layer, mask in self.masks.items()}
        return replace(self, volume=turn.volume(self.volume), masks=masks)

    def segments(self, layer: Layer) -> list[Label]:
        """The layer's labels, and one more if need be, so that what is unconfirmed or unsure is not background."""
        ignored = Label(IGNORE, f"{IGNORED}{layer.name}", "#808080")
        return [*layer.labels, ignored] if self.masks[layer].max() == IGNORE else list(layer.labels)


def rgb(label: Label) -> tuple[int, ...]:
    return tuple(bytes.fromhex(label.color.removeprefix("#")))


def channel_name(scan: str, number: int) -> str:
    return f"{scan}_{number:04}"


def slice_name(index: int, suffix: str) -> str:
    """Counted from one, and padded so that names sort in the order of the slices."""
    return f"{index + 1:04}{suffix}"


def new_file(folder: Path, *parts: str) -> Path:
    """The path of a file under `folder`, whose parent folders now exist."""
    path = folder.joinpath(*parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
