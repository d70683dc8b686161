"""What some files hold, and what belongs with what."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from annotator.scans.models import Split
from annotator.scans.patients import ANY_SPLIT
from imaging.grid import Grid
from imaging.readers.case_table import CaseTable
from imaging.readers.data_sets import is_in_test_set
from imaging.readers.evidence import Candidate
from imaging.readers.found import Found, FoundMask, FoundScan, PlacedMask, SourceFile
from imaging.readers.label_mapping import MaskGroup
from imaging.readers.matching import Unmatched
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.side_files import Legend


@dataclass(frozen=True)
class Attachment:
    """A mask file and where it goes: on the whole scan, or on the slice at `index`."""

    mask: FoundMask
    group: str
    index: int | None
    segments: list[str] = field(default_factory=list)

    def shown_for(self, scan: Candidate) -> str:
        """Its path; for one of a stack's pictures, their folder's."""
        return str(self.mask.location.parent if self.index is not None and scan.shape[0] > 1 else self.mask.location)

    def read(self, grid: Grid) -> PlacedMask:
        if self.index is None:
            return self.mask.read(grid)
        placed = self.mask.read(replace(grid, shape=(1, *grid.shape[1:]), origins=grid.origins[[self.index]]))
        before = np.int32(self.index * grid.shape[1] * grid.shape[2])
        return replace(placed, segments=[replace(part, voxels=part.voxels + before) for part in placed.segments])


@dataclass
class Inventory:
    """`new` are the scans found and `stored` the project's own. Files left out are in `found.skipped`."""

    found: Found
    new: dict[Candidate, FoundScan]
    stored: dict[Candidate, int] = field(default_factory=dict)
    attachments: dict[Candidate, list[Attachment]] = field(default_factory=lambda: defaultdict(list))
    groups: dict[str, MaskGroup] = field(default_factory=dict)
    unmatched: dict[FoundMask, Unmatched] = field(default_factory=dict)
    table: CaseTable | None = None
    table_file: SourceFile | None = None
    # Masks that the user asked for by layer, and that cannot be used.
    refused_masks: list[str] = field(default_factory=list)
    # What the user said of the sequences, and of the values of masks that lie in no data set.
    said: SequenceChoice = field(default_factory=SequenceChoice)
    legend: Legend = field(default_factory=dict)

    def key_of(self, scan: Candidate) -> str:
        """Names a scan in the same way when more files are added, which may change its name."""
        if scan.stored:
            return f"stored-{self.stored[scan]}"
        source = self.new[scan]
        return hashlib.sha256(
            f"{source.files[0].shown} {source.files[-1].shown} {source.variant} {source.grid.origins[0]}".encode()
        ).hexdigest()[:16]

    @cached_property
    def has_test_set(self) -> bool:
        return any(map(is_in_test_set, self.new.values()))

    def splits_for(self, scan: FoundScan) -> tuple[Split, ...]:
        """Those that its patient may be assigned. A data set's own test set is kept as it is."""
        if not self.has_test_set:
            return ANY_SPLIT
        return (Split.TEST,) if is_in_test_set(scan) else (Split.TRAIN, Split.VALIDATION)

    @property
    def scans_by_name(self) -> dict[str, Candidate]:
        """And by key. An arriving scan comes before a stored one of its name."""
        return {name: scan for scan in (*self.stored, *self.new) for name in (scan.names[0], self.key_of(scan))}
