"""Finding the scan that a mask belongs to: one with evidence for it and none against, and better than any other."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from imaging.readers.evidence import OTHER_CASE, Candidate, Context, Evidence, Match, contradiction, identity, upwards
from imaging.readers.found import Format, FoundMask
from imaging.readers.names import COPY_MARK, stem
from imaging.readers.vocabulary import STRUCTURE_WORDS, Words, among, case_words, name_key, words_of

NO_SCAN = "A mask that matches no scan"
# Among more scans than this, lying beside them says nothing.
MOST_BESIDE = 12


@dataclass(frozen=True)
class Unmatched:
    """It is `doubtful` if it may well be meant for one of the scans, and `tied` if nothing says for which."""

    reason: str = f"{NO_SCAN}, by its name or its references."
    doubtful: bool = False
    tied: bool = False

    @classmethod
    def ruled_out(cls, why: str) -> "Unmatched":
        return cls(f"{NO_SCAN}: {why}.", doubtful=why != OTHER_CASE)


class Matcher:
    """`label_words` are those of the project's layers and labels, which a mask's name may add to its scan's."""

    def __init__(self, scans: Iterable[Candidate], label_words: Collection[str] = ()) -> None:
        self._label_words = label_words
        self._by_uid: dict[str, list[Candidate]] = defaultdict(list)
        self._by_name: dict[Words, list[Candidate]] = defaultdict(list)
        self._by_exact_name: dict[str, list[Candidate]] = defaultdict(list)
        self._by_original: dict[Words, list[Candidate]] = defaultdict(list)
        self._by_slice: dict[tuple[Words | None, Words], list[tuple[Candidate, int]]] = defaultdict(list)
        self._by_folder: dict[PurePosixPath, list[Candidate]] = defaultdict(list)
        scans = list(scans)
        folders = {folder for parent in {scan.location.parent for scan in scans} for folder in upwards(parent)}
        self._folders = {case_words(stem(folder), label_words) for folder in folders}
        arriving = [scan for scan in scans if not scan.stored] or scans
        suggested = [scan for scan in arriving if scan.suggested]
        self._only = suggested[0] if len(suggested) == 1 else None
        for scan in arriving:
            for folder in (scan.location, *scan.location.parents):
                self._by_folder[folder].append(scan)
        for scan in scans:
            self._index(scan)

    def _index(self, scan: Candidate) -> None:
        for uid in filter(None, {*scan.series_uids, *scan.frame_uids}):
            self._by_uid[uid].append(scan)
        for name in set(scan.names):
            self._by_exact_name[name].append(scan)
        for key in scan.keys:
            self._by_name[key].append(scan)
        if COPY_MARK.search(scan.case):
            self._by_original[name_key(COPY_MARK.sub("", scan.case))].append(scan)
        for index, picture in enumerate(scan.pictures if scan.pictures != (stem(scan.location),) else ()):
            for folder in (None, *scan.keys):
                self._by_slice[folder, name_key(picture)].append((scan, index))

    def match(
        self, masks: Sequence[FoundMask], given: PurePosixPath | None = None
    ) -> dict[FoundMask, Match | Unmatched]:
        """For masks that came together, under the path `given` if the user named one."""
        context = Context(self._label_words, self._by_name, self._folders, given, is_only_mask=len(masks) == 1)
        # The pictures of every stack are called 1, 2, 3, so with masks for several stacks their folders must agree.
        stacks = {identity(mask.location.parent) for mask in masks if mask.format is Format.PICTURES}
        found = {mask: self._decide(mask, context, any_stack=len(stacks) == 1) for mask in masks}
        matched = {mask: match for mask, match in found.items() if isinstance(match, Match)}
        named = {match.scan for match in matched.values() if match.evidence >= Evidence.NAME}
        at_home = {(match.scan, mask.name) for mask, match in matched.items() if _shares_a_home(mask, match, context)}
        for mask, match in matched.items():
            if match.evidence is Evidence.ONLY_SCAN and match.scan in named:
                found[mask] = Unmatched()
            elif match.evidence is Evidence.NAME and (match.scan, mask.name) in at_home:
                found[mask] = match if _shares_a_home(mask, match, context) else Unmatched.ruled_out(OTHER_CASE)
        return found

    def _decide(self, mask: FoundMask, context: Context, *, any_stack: bool) -> Match | Unmatched:
        strongest: dict[Candidate, Match] = {}
        evidence = self._for_picture(mask, any_stack) if mask.format is Format.PICTURES else self._for_volume(mask)
        matches = [*self._for_export(mask), *evidence, *self._for_the_only_scan(mask, context)]
        for match in sorted(matches, key=_strength, reverse=True):
            strongest.setdefault(match.scan, match)
        against = {match: contradiction(mask, match, context) for match in strongest.values()}
        for match, why in against.items():
            if why == OTHER_CASE and match.evidence is Evidence.BESIDE and match.scan is self._only:
                # Its folder is no case's name if the user gave it for this scan.
                against[match] = contradiction(mask, Match(match.scan, Evidence.ONLY_SCAN), context)
        standing = _best([match for match, why in against.items() if not why], mask)
        if len(standing) > 1:
            return Unmatched("A mask that matches several scans equally well.", doubtful=True, tied=True)
        if standing:
            return standing[0]
        near = (why for match, why in against.items() if match.evidence > Evidence.BESIDE or why != OTHER_CASE)
        return next(map(Unmatched.ruled_out, near), Unmatched())

    def _for_export(self, mask: FoundMask) -> Iterator[Match]:
        if mask.export and not mask.series_uids:
            index, named = mask.export.index, self._by_exact_name.get(mask.export.scan, ())
            yield from (Match(scan, Evidence.MANIFEST, 0, index) for scan in named if scan.shape[:1] > (index or 0,))

    def _for_volume(self, mask: FoundMask) -> Iterator[Match]:
        for uid in mask.series_uids:
            yield from (Match(scan, Evidence.SERIES) for scan in self._by_uid.get(uid, ()))
        yield from (Match(scan, Evidence.FRAME) for scan in self._by_uid.get(mask.frame_of_reference_uid, ()))
        yield from (Match(scan, Evidence.NAME) for scan in self._named(mask.name))
        said = case_words(mask.name, self._label_words, numbered_structures=True)
        for part in (each for cut in range(1, len(said)) for each in (said[:cut], said[cut:])):
            if len(part) > 1 or (part == said[:1] and not COPY_MARK.search(mask.name)):
                yield from (Match(scan, Evidence.PART_OF_NAME) for scan in self._by_name.get(part, ()))
        for depth, folder in enumerate(upwards(mask.location)[1:], 1):
            named, within = self._named(stem(folder)), self._by_folder.get(folder, [])
            # The name of a folder that holds several scans is that of all of them.
            if len(within) > 1 and any(scan.location.is_relative_to(folder) for scan in named):
                break
            yield from (Match(scan, Evidence.FOLDER_NAME, depth) for scan in named)
        beside = next(filter(None, map(self._by_folder.get, mask.location.parents)), [])
        yield from (Match(scan, Evidence.BESIDE) for scan in (beside if len(beside) <= MOST_BESIDE else ()))

    def _for_picture(self, mask: FoundMask, any_stack: bool) -> Iterator[Match]:
        depth = 0 if name_key(mask.name) else 1
        name = mask.name if depth == 0 else " ".join(identity(mask.location))
        yield from (Match(scan, Evidence.NAME, depth, 0) for scan in self._named(name) if scan.shape[:1] == (1,))
        for key in {name_key(mask.name), case_words(COPY_MARK.sub("", mask.name), self._label_words)}:
            in_folder = self._by_slice.get((identity(mask.location.parent), key))
            for scan, index in in_folder or (self._by_slice.get((None, key), []) if any_stack else []):
                yield Match(scan, Evidence.NAME, 0, index)

    def _for_the_only_scan(self, mask: FoundMask, context: Context) -> Iterator[Match]:
        scan, is_picture = self._only, mask.format is Format.PICTURES
        if scan and not (is_picture and (scan.shape[:1] != (1,) or not context.is_only_mask)):
            together = context.given == mask.location and not scan.stored
            yield Match(scan, Evidence.GIVEN_TOGETHER if together else Evidence.ONLY_SCAN, 0, 0 if is_picture else None)

    def _named(self, name: str) -> list[Candidate]:
        """The scans of this name; failing those, of this name less what it says of the mask."""
        original = COPY_MARK.sub("", name)
        keys = (
            name_key(name),
            name_key(original),
            tuple(word for word in name_key(original) if not among(word, *STRUCTURE_WORDS)),
            case_words(original, self._label_words),
            case_words(original, self._label_words, numbered_structures=True),
        )
        indexes = [self._by_name, *([self._by_original] if name == original else [])]
        return next(filter(None, (index.get(key) for index in indexes for key in keys if key)), [])


def chosen_match(mask: FoundMask, scan: Candidate) -> Match | Unmatched:
    """For a scan that the user has picked. A picture still needs a slice of its name."""
    if mask.format is not Format.PICTURES:
        return Match(scan, Evidence.CHOSEN)
    slices = [name_key(picture) for picture in scan.pictures]
    if scan.shape[0] > 1 and name_key(mask.name) not in slices:
        return Unmatched.ruled_out("the chosen scan has no picture of its name")
    return Match(scan, Evidence.CHOSEN, 0, slices.index(name_key(mask.name)) if scan.shape[0] > 1 else 0)


def _strength(match: Match) -> tuple[int, int]:
    return match.evidence, -match.depth


def _shares_a_home(mask: FoundMask, match: Match, context: Context) -> bool:
    """Whether it lies under the name of the scan's folder, as masks/smith/day1 does for images/smith/day1."""
    home = context.cases(upwards(match.scan.location)[1:])[:1]
    return all(name in context.cases(upwards(mask.location)[1:]) for name in home)


def _best(options: Sequence[Match], mask: FoundMask) -> list[Match]:
    def merit(match: Match) -> tuple[object, ...]:
        scan = match.scan
        fits = mask.grid is None or sorted(mask.grid.shape) == sorted(scan.shape)
        if match.evidence is Evidence.BESIDE:
            return _strength(match), fits
        shared_folders = len(set(mask.location.parts) & set(scan.location.parts))
        return _strength(match), not scan.stored, fits, mask.name in scan.names, shared_folders

    top = max(map(merit, options), default=None)
    best = [match for match in options if merit(match) == top]
    # Reconstructions of one study on one grid differ only in their kernel.
    is_one_study = len({(match.scan.shape, match.scan.ids) for match in best}) == 1
    return [match for match in best if match.scan.suggested] or best if is_one_study else best


def naming_pattern(mask: FoundMask, scan: Candidate) -> str:
    """The mask's folder and name with the scan's part starred, such as lesions/*. Alike masks share one mapping."""
    keys = scan.keys
    own = {*words_of(scan.case), *(word for key in keys for word in key)}

    def starred(part: PurePosixPath) -> str:
        if part in scan.location.parents:
            return "*"
        # A folder of many scans' masks may share a word with some of their names by chance.
        said = set(name_key(stem(part)))
        is_own = part == mask.location or said <= own or any(said.issuperset(key) for key in keys)
        name = words_of(COPY_MARK.sub("", stem(part)))
        words = ["*" if (is_own and word in own) or word.isdigit() else word for word in name]
        return re.sub(r"\*(_\*)+", "*", "_".join(words))

    parts = [starred(part) for part in (mask.location, *mask.location.parents) if part.name]
    return "/".join(reversed(parts[: 3 if parts[:2] == ["*", "*"] else 2]))
