"""What can speak for a mask's being a scan's, and what rules it out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise, product
from pathlib import PurePosixPath

import numpy as np

from imaging.grid import Grid
from imaging.readers.found import Format, FoundMask, OtherSequence, Segment
from imaging.readers.names import COPY_MARK, stem
from imaging.readers.vocabulary import (
    ATTEMPT_WORDS,
    FIRST_VISIT_WORDS,
    GROUP_WORDS,
    LATER_VISIT_WORDS,
    Words,
    among,
    case_words,
    name_key,
    words_of,
)

OTHER_CASE = "its name or number is another case's"


class Evidence(IntEnum):
    """From the weakest to the strongest."""

    ONLY_SCAN = 1
    BESIDE = 2
    FOLDER_NAME = 3
    PART_OF_NAME = 4
    GIVEN_TOGETHER = 5
    NAME = 6
    FRAME = 7
    SERIES = 8
    MANIFEST = 9
    CHOSEN = 10


@dataclass(frozen=True, eq=False)
class Candidate:
    """A scan, new or stored, with everything that a mask or a case table might call it by.

    `ids` come from its header, most specific first. `pictures` names its slices if each is a picture. `others`
    are its further sequences.
    """

    names: tuple[str, ...]
    location: PurePosixPath
    shape: tuple[int, ...]
    ids: tuple[str, ...] = ()
    series_uids: tuple[str, ...] = ()
    frame_uids: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()
    suggested: bool = True
    stored: bool = False
    others: tuple[OtherSequence, ...] = ()

    @property
    def case(self) -> str:
        """Its name without the channel that nnU-Net appends."""
        return stem(self.location).removesuffix("_0000")

    @property
    def case_names(self) -> list[str]:
        """What its row in a case table might say, most specific first."""
        parts = self.location.parts
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        folders = [stem(folder) for folder in self.location.parents if folder.name]
        own = [*endings, *self.names, self.case, *self.series_uids]
        return [*own, *self.ids, *folders]

    @cached_property
    def keys(self) -> set[Words]:
        """Every name that it answers to."""
        return {
            identity(self.location),
            *map(name_key, (*self.names, *self.ids, self.case, *(x.name for x in self.others))),
        } - {()}


@dataclass(frozen=True)
class Match:
    """`depth` counts the folders up from the mask to the name that matched. A picture covers the slice at `index`."""

    scan: Candidate
    evidence: Evidence
    depth: int = 0
    index: int | None = None


@dataclass(frozen=True)
class Context:
    """`label_words` name the project's layers and labels. `given` is the path under which the user named the masks.

    `scan_keys` are the names of all scans, and `scan_folders` those of the folders that they lie in.
    """

    label_words: Collection[str]
    scan_keys: Collection[Words]
    scan_folders: Collection[Words]
    given: PurePosixPath | None
    is_only_mask: bool

    def cases(self, parts: Iterable[PurePosixPath], *, numbered_structures: bool = False) -> list[Words]:
        """What each part of a path says of whose it is, leaving out those that say nothing."""
        names = (COPY_MARK.sub("", stem(part)) for part in parts)
        said = (case_words(name, self.label_words, numbered_structures=numbered_structures) for name in names)
        return list(filter(None, said))


def upwards(path: PurePosixPath) -> list[PurePosixPath]:
    return [part for part in (path, *path.parents) if part.name]


def identity(path: PurePosixPath) -> Words:
    """The nearest name on the path that says whose it is: case7 for both case7.nii and case7/ct.nii."""
    return next(filter(None, (name_key(stem(part)) for part in upwards(path))), ())


def contradiction(mask: FoundMask, match: Match, context: Context) -> str:
    """Why the references or names rule the scan out, if they do."""
    scan = match.scan
    if match.evidence >= Evidence.SERIES:
        return ""
    # An export may have had to give the series a new UID, and names its masks by the scan's pseudonym.
    is_exported = scan.stored and mask.name == scan.names[0] != scan.names[-1]
    if mask.series_uids and scan.series_uids and not is_exported:
        return "it was drawn on another series"
    if match.evidence is Evidence.FRAME:
        return ""
    if mask.frame_of_reference_uid and scan.frame_uids and not is_exported:
        return "it was drawn in another frame of reference"
    if match.evidence is Evidence.PART_OF_NAME:
        return "its name says more than the scan's, as another visit's would"
    # Folders that both lie in say nothing about the difference between them.
    mine = [part for part in upwards(mask.location) if not scan.location.is_relative_to(part)]
    theirs = [part for part in upwards(scan.location) if not mask.location.is_relative_to(part)]
    if _names_another_visit(context.cases(mine)[:2], scan) or _counts_otherwise(mask.name, scan):
        return "its name or folder is that of another visit"
    named = match.evidence in (Evidence.NAME, Evidence.FOLDER_NAME)
    if named and _lies_with_another_case(context.cases(mine[match.depth + 1 :]), match, context):
        return "its folder is another case's"
    if named and _lies_in_another_group(mine[match.depth + 1 :], theirs, scan, context):
        return "its folder seems to be another site's or group's, whose cases may be numbered alike"
    if match.evidence is Evidence.NAME:
        return ""
    return OTHER_CASE if _names_another_case(mine, theirs, match, context) else ""


def _names_another_visit(said: Sequence[Words], scan: Candidate) -> bool:
    """A scan that names no visit passes for the first."""
    own = set(words_of(" ".join((*scan.location.parts[-4:], *scan.names))))
    has_visit = any(among(word, FIRST_VISIT_WORDS, LATER_VISIT_WORDS) for word in own)
    kinds = (FIRST_VISIT_WORDS, LATER_VISIT_WORDS) if has_visit else (LATER_VISIT_WORDS,)
    return any(among(word, *kinds) and word not in own for words in said for word in words)


def _counts_otherwise(name: str, scan: Candidate) -> bool:
    """Where the scan itself is called v1 or run 1, v2 and run 2 are other scans and not later attempts at a mask."""
    said, own = (
        {word: number for word, number in pairwise(words_of(each)) if among(word, ATTEMPT_WORDS) and number.isdigit()}
        for each in (name, scan.case)
    )
    return any(said[word] != own[word] for word in said.keys() & own.keys())


def _lies_with_another_case(folders: Sequence[Words], match: Match, context: Context) -> bool:
    """p2/baseline_mask is not the mask of p1/baseline."""
    own = context.cases(upwards(match.scan.location))
    if not folders or folders[0] in {*own, *match.scan.keys}:
        return False
    is_only_a_visit = bool(own) and all(among(word, FIRST_VISIT_WORDS, LATER_VISIT_WORDS) for word in own[0])
    return is_only_a_visit or folders[0] in context.scan_keys or _renumbered(folders[0], own[:2])


def _lies_in_another_group(
    folders: Sequence[PurePosixPath], theirs: Sequence[PurePosixPath], scan: Candidate, context: Context
) -> bool:
    """siteB/001 is not the mask of siteA/001, nor masks/bonn/001 that of images/oslo/001.

    But mine/001 may be that of raw/001, unless other scans lie in a folder called mine. `folders` are those above the
    mask's name, and `theirs` the parts of the scan's path that the mask's has not.
    """
    above = theirs[1 + next((depth for depth, part in enumerate(theirs) if name_key(stem(part))), 0) :]
    said, own = context.cases(folders), context.cases(above)
    if not (said and own) or said[0] in own or own[0] in said:
        return False
    one, other = "".join(said[0]), "".join(own[0])
    is_lettered = len(one) == len(other) and one[:-1] == other[:-1]
    if is_lettered or (GROUP_WORDS.match(one) and GROUP_WORDS.match(other)):
        return True
    if said[0] in context.scan_folders and said[0] not in context.cases(upwards(scan.location)):
        return True
    # Whoever names such a folder says that it holds masks, and not whose.
    naming = [[bool(context.cases([part])) for part in parts] for parts in (folders, above)]
    is_a_number = all(map(str.isdigit, identity(scan.location)))
    if naming[0] == naming[1] and (naming[0] == [True, False] or (naming[0] == [False, True] and is_a_number)):
        return True
    is_vouched_for = context.given.is_relative_to(folders[0]) if context.given else len(folders) == 1
    return not is_vouched_for and len(above) > 1 and len(context.cases([folders[0], above[0]])) == 2


def _names_another_case(
    mine: Sequence[PurePosixPath], theirs: Sequence[PurePosixPath], match: Match, context: Context
) -> bool:
    """For a mask that does not bear the scan's name. `mine` and `theirs` are the parts in which their paths differ."""
    scan, evidence = match.scan, match.evidence
    by_folder = evidence is Evidence.FOLDER_NAME
    said = context.cases(mine[: match.depth] if by_folder else mine, numbered_structures=True)
    if said and _renumbered(said[0], scan.keys):
        return True
    if evidence in (Evidence.ONLY_SCAN, Evidence.GIVEN_TOGETHER) and context.given:
        # The user has vouched for the folders that they named.
        below = [part for part in mine[1:] if not context.given.is_relative_to(part)]
        said = context.cases([*mine[:1], *below], numbered_structures=True)
    if not said or said[0] in scan.keys:
        return False
    own = next(iter(context.cases(theirs)), ())
    if _numbers(said[0]) - _numbers(own):
        return by_folder or bool(_numbers(own)) or not context.is_only_mask
    # example_seg is no other name than example_ct_small, but case_seg may be another than case_followup.
    rest = [word for word in own if word not in said[0]]
    is_shortened = set(said[0]) <= set(own) and not any(x.isdigit() or among(x, LATER_VISIT_WORDS) for x in rest)
    if by_folder or evidence is Evidence.GIVEN_TOGETHER or (is_shortened and context.is_only_mask):
        return False
    return bool(own)


def _numbers(words: Words) -> set[str]:
    return set(filter(str.isdigit, words))


def _renumbered(said: Words, names: Collection[Words]) -> bool:
    """Whether it is one of the names but for its numbers."""

    def blanked(words: Words) -> Words:
        return tuple("" if word.isdigit() else word for word in words)

    return said not in names and blanked(said) in map(blanked, names)


def grid_contradiction(mask: FoundMask, scan: Grid, evidence: Evidence) -> str:
    """A crop may be anyone's mask, and a resampled one that of the scan it is named after. A larger one is neither."""
    own = mask.grid
    if own is None or sorted(own.shape) == sorted(scan.shape) or evidence in (Evidence.GIVEN_TOGETHER, Evidence.CHOSEN):
        return ""
    corners = own.positions(np.array(list(product(*((0, size - 1) for size in own.shape)))))
    indices = (corners - scan.origins[0]) @ np.linalg.inv(scan.steps)
    margin = 0.1 + max(own.spacing_mm) / np.array(scan.spacing_mm)
    has_its_voxels = np.allclose(sorted(own.spacing_mm), sorted(scan.spacing_mm), rtol=0.01)
    within = np.abs(indices - (np.array(scan.shape) - 1) / 2) <= np.array(scan.shape) / 2 + margin * (
        not has_its_voxels
    )
    if within.all() and (has_its_voxels or evidence >= Evidence.FOLDER_NAME):
        return ""
    return f"it is {_size(own)} voxels and the scan {_size(scan)}, and it is no crop of the scan"


def _size(grid: Grid) -> str:
    return " x ".join(map(str, reversed(grid.shape)))


def is_striped(mask: FoundMask, segments: Sequence[Segment], scan: Grid, evidence: Evidence) -> bool:
    """Contours of thicker slices fall on every second or fifth slice of a series that they do not refer to."""
    if mask.format is not Format.RTSTRUCT or evidence is Evidence.SERIES or not segments:
        return False
    slices = np.unique(np.concatenate([segment.voxels // (scan.shape[1] * scan.shape[2]) for segment in segments]))
    return len(slices) > 1 and bool(np.diff(slices).min() > 1)
