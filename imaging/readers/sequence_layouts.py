"""What each series or file says, by itself, of the case that it belongs to and of which sequence it is."""

import filecmp
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from imaging.errors import InputError
from imaging.readers.data_sets import DataSet, data_set_around
from imaging.readers.found import Format, Found, FoundScan
from imaging.readers.names import stem
from imaging.readers.sequence_names import MAX_SEQUENCES, MR_WORDS, USUAL_NAMES, SequenceRule, series_source, usual_name
from imaging.readers.side_files import DATA_SET
from imaging.volume import Modality

CHANNEL = re.compile(r"(.+)_(\d{4})")
SEPARATOR = re.compile(r"[_\-. ]+")
# Alone, t1 and t2 may as well be two visits.
ONLY_OF_MR = re.compile(r"t1ce?|t1gd|t1n|t[12]w|t2f|flair", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Part:
    """One series, file or volume of a 4D file. Parts of one `case` may be the sequences of a scan called `name`.

    `source` is what tells it from the others of its case, and recurs in other cases. Where a known layout lists the
    sequences that every case has, those are `listed`, and this is the one at `index`.
    """

    scan: FoundScan
    case: Hashable
    name: str
    source: str = ""
    listed: tuple[SequenceRule, ...] = ()
    index: int = 0

    @property
    def stated(self) -> SequenceRule:
        return self.listed[self.index] if self.listed else SequenceRule("")

    def readings(self) -> Iterator["Part"]:
        """Itself, and for a file outside any layout each way to cut its name into a case and an ending."""
        yield self
        if not (self.listed or self.scan.series or self.scan.variant):
            yield from _cuts(self.scan)


def parts_of(found: Found, given: DataSet | None, *, expect_channels: bool) -> list[Part]:
    """`given` overrules any dataset.json among the files. Files that contradict theirs are skipped."""
    parts, plain, folders = [], [], defaultdict(list)
    for scan in found.scans:
        if scan.series and not CHANNEL.fullmatch(scan.name):
            parts.append(_of_series(scan))
        else:
            folders[scan.location.parent].append(scan)
    for scans in folders.values():
        numbered = _numbered_channels(scans, expected=expect_channels)
        volumes = Counter(scan.location for scan in scans)
        firsts = {match[1] for scan in scans if (match := CHANNEL.fullmatch(scan.name)) and not int(match[2])}
        for scan in scans:
            try:
                data_set = given or data_set_around(scan.files[0].path)
                part = _of_data_set(scan, data_set, volumes[scan.location], firsts) if data_set else None
            except InputError as error:
                found.skip(scan.files, str(error), failed=True)
                continue
            if part := part or (_of_series(scan) if scan.series else _of_volumes(scan) or numbered.get(scan)):
                parts.append(part)
            else:
                plain.append(scan)
    return _without_copies(parts, found) + _by_endings(plain)


def _of_series(scan: FoundScan) -> Part:
    series = scan.series
    assert series
    source = ", ".join(filter(None, (series_source(series.description, series.number), scan.variant)))
    return Part(scan, (series.patient_id, series.study_uid or series.frame_of_reference_uid or scan), scan.name, source)


def _of_volumes(scan: FoundScan) -> Part | None:
    return Part(scan, scan.location, stem(scan.location), scan.variant) if scan.variant else None


def _of_data_set(scan: FoundScan, data_set: DataSet, volumes: int, firsts: set[str]) -> Part | None:
    """`firsts` are the cases in its folder that have a channel 0."""
    channels, match = data_set.channels, CHANNEL.fullmatch(scan.name)
    if not data_set.numbered and not (scan.series or scan.variant):
        return Part(scan, scan, scan.name, channels[0].name if channels else "", channels)
    if not (channels and data_set.numbered) or (scan.series and scan.variant):
        return None
    if part := _of_volumes(scan):
        index = int(scan.variant.split()[-1]) - 1
        return (
            replace(part, source=channels[index].name, listed=channels, index=index)
            if volumes == len(channels)
            else part
        )
    if match and scan.location.name not in data_set.whole_cases and (match[1] in firsts or len(channels) > 1):
        if int(match[2]) < len(channels):
            return Part(
                scan, (scan.location.parent, match[1]), match[1], channels[int(match[2])].name, channels, int(match[2])
            )
        if match[1] in firsts:
            raise InputError(f"The {DATA_SET} that describes it lists no channel {int(match[2])}.")
    return Part(scan, scan, scan.name, channels[0].name, channels) if len(channels) == 1 else None


def _numbered_channels(scans: list[FoundScan], *, expected: bool) -> dict[FoundScan, Part]:
    """Without a dataset.json, case_0000 and case_0001 may be two patients. Channels are few, and share their size."""
    matches = {scan: match for scan in scans if (match := CHANNEL.fullmatch(scan.name)) and not scan.variant}
    numbers = {int(match[2]) for match in matches.values()}
    cases = {match[1] for match in matches.values()}
    if not numbers or max(numbers) >= MAX_SEQUENCES:
        return {}
    is_layout = re.fullmatch("images(Tr|Ts)", scans[0].location.parent.name) or all(re.search(r"\d", x) for x in cases)
    alike = len({(match[1], scan.grid.shape) for scan, match in matches.items()}) == len(cases)
    if not (expected or (is_layout and 0 in numbers and (alike or len(cases) > 1))):
        return {}
    listed = (SequenceRule(""),) * (max(numbers) + 1)
    return {
        scan: Part(scan, (scan.location.parent, match[1]), match[1], match[2], listed, int(match[2]))
        for scan, match in matches.items()
    }


def _without_copies(parts: list[Part], found: Found) -> list[Part]:
    """A case is repeated in every data set that uses it."""
    kept: dict[Hashable, list[Part]] = defaultdict(list)
    cases = defaultdict(list)
    for part in parts:
        cases[part.case].append(part)
    for case in cases.values():
        key = (case[0].name, *(part.source for part in case)) if case[0].listed else case[0].case
        earlier = kept[key]
        runs = (earlier[start : start + len(case)] for start in range(0, len(earlier), len(case)))
        if any(all(map(_are_copies, case, run)) for run in runs):
            found.skip([part.scan.files[0] for part in case], "A second copy of an image that is already here.")
        else:
            earlier += case
    return [part for each in kept.values() for part in each]


def _are_copies(one: Part, other: Part) -> bool:
    is_one_file = one.scan.format is Format.NIFTI
    return is_one_file and filecmp.cmp(one.scan.files[0].path, other.scan.files[0].path, shallow=False)


def _cuts(scan: FoundScan) -> Iterator[Part]:
    """The shortest ending first. A name that is all ending leaves the case to its folder."""
    folder: PurePosixPath = scan.location.parent
    for separator in reversed(list(SEPARATOR.finditer(scan.name))):
        if case := scan.name[: separator.start()]:
            yield Part(scan, (folder, case), case, scan.name[separator.end() :])
    yield Part(scan, (folder, ""), stem(folder), scan.name)


def _by_endings(scans: list[FoundScan]) -> list[Part]:
    """BraTS and BIDS end a file's name in its sequence. Other endings are only offered to the user."""
    cuts = {scan: next(_cuts(scan)) for scan in scans}
    is_brain_mr = any(ONLY_OF_MR.fullmatch(part.source) for part in cuts.values())
    present = {usual_name(part.source) for part in cuts.values()}
    names = [name for name in USUAL_NAMES if is_brain_mr and name in present]
    listed = tuple(SequenceRule(name, Modality.MR) for name in names)
    siblings, namesakes = Counter(part.case for part in cuts.values()), Counter(scan.name for scan in scans)
    parts = []
    for scan, part in cuts.items():
        if usual_name(part.source) in names:
            parts.append(replace(part, listed=listed, index=names.index(usual_name(part.source))))
        elif namesakes[scan.name] > 1:
            parts.append(Part(scan, (scan.location.parent, ""), stem(scan.location.parent), scan.name))
        elif siblings[part.case] > 1 and (MR_WORDS.search(part.source) or not re.search(r"\d", part.source)):
            parts.append(part)
        else:
            parts.append(Part(scan, scan, scan.name))
    return parts
