"""Finding the scan that a mask belongs to: by its DICOM references, or else by name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from imaging.readers.found import Format, FoundMask
from imaging.readers.names import stem

# Words that say what a file is rather than whose.
ROLE_WORDS = re.compile(
    r"(image|img|scan|ct|volume|vol|imaging|dicom|nifti|data|org|mask|seg|segmentation|label|labelmap|gt|truth"
    r"|annotation|lung|lesion|infection)s?(tr|ts)?"
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A scan, new or stored, with everything that a mask or a case table might call it by.

    `ids` come from its header, most specific first. `pictures` names its slices if each is a picture.
    """

    names: tuple[str, ...]
    location: PurePosixPath
    shape: tuple[int, ...]
    ids: tuple[str, ...] = ()
    series_uids: tuple[str, ...] = ()
    frame_uids: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()
    suggested: bool = True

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


@dataclass(frozen=True)
class Match:
    """A picture mask covers the one slice at `index`."""

    scan: Candidate
    index: int | None = None


def words_of(name: str) -> list[str]:
    """The zeros in front of numbers are dropped."""
    plain = unicodedata.normalize("NFC", name).casefold()
    return [word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", plain)]


def name_key(name: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if not ROLE_WORDS.fullmatch(word))


def identity(path: PurePosixPath) -> tuple[str, ...]:
    """The nearest name on the path that says whose it is: case7 for both case7.nii and case7/ct.nii."""
    return next(filter(None, (name_key(stem(part)) for part in (path, *path.parents) if part.name)), ())


class Matcher:
    def __init__(self, scans: Iterable[Candidate]) -> None:
        self._by_uid: dict[str, list[Match]] = defaultdict(list)
        self._by_name: dict[tuple[str, ...], list[Match]] = defaultdict(list)
        self._by_picture: dict[tuple[str, ...], list[Match]] = defaultdict(list)
        self._by_stack: dict[tuple[object, ...], list[Match]] = defaultdict(list)
        self._by_folder: dict[PurePosixPath, list[Candidate]] = defaultdict(list)
        self._by_exact_name: dict[str, list[Candidate]] = defaultdict(list)
        for scan in scans:
            for name in set(scan.names):
                self._by_exact_name[name].append(scan)
            for folder in (scan.location, *scan.location.parents) if scan.suggested else ():
                self._by_folder[folder].append(scan)
            for uid in filter(None, {*scan.series_uids, *scan.frame_uids}):
                self._by_uid[uid].append(Match(scan))
            own = identity(scan.location)
            keys = {own, *map(name_key, (*scan.names, *scan.ids, scan.case))} - {()}
            for key in keys:
                self._by_name[key].append(Match(scan))
            if scan.shape[0] == 1:
                for key in keys:
                    self._by_picture[key].append(Match(scan, 0))
            is_stack = scan.pictures != (stem(scan.location),)
            for index, picture in enumerate(scan.pictures if is_stack else ()):
                for folder_key in (None, own):
                    self._by_stack[folder_key, name_key(picture)].append(Match(scan, index))

    def matches(self, mask: FoundMask, *, folder_must_agree: bool) -> list[Match]:
        """The scans that suit the mask best; several if nothing tells them apart.

        The pictures of every stack are called 1, 2, 3, so with masks for several stacks their `folder_must_agree`.
        """
        if mask.export and not mask.series_uids and (named := self._by_exact_name.get(mask.export.scan)):
            index = mask.export.index
            return _best([Match(scan, index) for scan in named if (index or 0) < scan.shape[0]], mask)
        if mask.format is Format.PICTURES:
            key, folder = identity(mask.location), identity(mask.location.parent) if folder_must_agree else None
            return _best(self._by_picture.get(key, []) + self._by_stack.get((folder, key), []), mask)
        by_series = [match for uid in mask.series_uids for match in self._by_uid.get(uid, [])]
        by_name = (self._by_name.get(key, []) for key in _name_keys(mask.location))
        plausible = ([match for match in options if may_share_a_frame(mask, match.scan)] for options in by_name)
        options = by_series or self._by_uid.get(mask.frame_of_reference_uid) or next(filter(None, plausible), [])
        return _best(options, mask)

    def beside(self, mask: FoundMask) -> list[Candidate]:
        """Up to two scans of the nearest folder that has any, unless a number in the mask's name says whose it is."""
        if any(map(str.isdigit, name_key(mask.name))):
            return []
        return next(filter(None, map(self._by_folder.get, mask.location.parents)), [])[:2]


def may_share_a_frame(mask: FoundMask, scan: Candidate) -> bool:
    frames = set(filter(None, scan.frame_uids))
    return not (mask.frame_of_reference_uid and frames) or mask.frame_of_reference_uid in frames


def fits(mask: FoundMask, scan: Candidate) -> bool:
    return not mask.shape or sorted(mask.shape) == sorted(scan.shape)


def _name_keys(path: PurePosixPath) -> list[tuple[str, ...]]:
    """The mask's name; that name less any words after its last number (case7_reader); then its folders' names."""
    own = name_key(stem(path))
    shorter = [own[:end] for end in range(len(own) - 1, 0, -1) if not any(map(str.isdigit, own[end:]))]
    return [own, *shorter, *(name_key(stem(folder)) for folder in path.parents if folder.name)]


def _best(options: Sequence[Match], mask: FoundMask) -> list[Match]:
    def merit(match: Match) -> tuple[int, ...]:
        same_name = mask.name in match.scan.names
        shared_folders = len(set(mask.location.parts) & set(match.scan.location.parts))
        return fits(mask, match.scan), same_name, shared_folders, match.scan.suggested

    best = max(map(merit, options), default=None)
    return [match for match in options if merit(match) == best]


def naming_pattern(mask: FoundMask, scan: Candidate) -> str:
    """The mask's folder and name with the scan's part starred, such as lesions/*. Alike masks share one mapping."""
    keys = {identity(scan.location), *map(name_key, scan.names + scan.ids)} - {()}
    own = {*words_of(scan.case), *(word for key in keys for word in key)}

    def starred(part: PurePosixPath) -> str:
        if part in scan.location.parents:
            return "*"
        # A folder of many scans' masks may share a word with some of their names by chance.
        said = set(name_key(stem(part)))
        is_own = part == mask.location or said <= own or any(said.issuperset(key) for key in keys)
        words = ["*" if (is_own and word in own) or word.isdigit() else word for word in words_of(stem(part))]
        return re.sub(r"\*(_\*)+", "*", "_".join(words))

    parts = [starred(part) for part in (mask.location, *mask.location.parents) if part.name]
    return "/".join(reversed(parts[: 3 if parts[:2] == ["*", "*"] else 2]))
