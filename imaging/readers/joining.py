"""Joining series and files into scans of several sequences, by the user's rules or else by a known layout."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product

from imaging.errors import InputError
from imaging.readers.data_sets import DataSet
from imaging.readers.found import Found, FoundScan, OtherSequence, ScanData, SequenceSource
from imaging.readers.sequence_layouts import Part, parts_of
from imaging.readers.sequence_names import (
    NEITHER_CT_NOR_MR,
    OTHER_MODALITIES,
    SequenceChoice,
    SequenceRule,
    are_different_sequences,
    modality_named,
)
from imaging.readers.values import stated_as
from imaging.resampling import on_grid, share_within, turned_onto
from imaging.volume import Modality

Rules = tuple[SequenceRule, ...]

HOW_TO_SAY = "Say which is which under Sequences on the Import page, or with --sequence NAME=SOURCE."
SEVERAL = (
    "Its study or file holds several sequences or time points. Tick those that are scans by themselves (--series), or "
    "name them under Sequences (--sequence NAME=SOURCE)."
)
REPEATED = "Several series fit one of its sequences; choose which of these scans to import."
# One of two sequences must lie within the other at least this far. Slabs that cross at right angles do.
MIN_OVERLAP = 0.2
MAX_COMBINATIONS = 8
UNNAMED = (SequenceRule(""),)


def join_sequences(found: Found, choice: SequenceChoice, data_set: DataSet | None) -> None:
    """Replace `found.scans` with the scans that they make up. A case that cannot be joined is skipped whole."""
    xrays = [scan for scan in found.scans if scan.is_xray]
    found.scans = [scan for scan in found.scans if not scan.is_xray]
    parts = parts_of(found, data_set, expect_channels=len(choice.rules) > 1)
    if not choice.reads_channel_name:
        parts = [replace(part, listed=UNNAMED) if len(part.listed) == 1 else part for part in parts]
    sizes = Counter(part.case for part in parts)
    # T2* is a name where a series is called that, and otherwise a pattern.
    written_out = {part.source.casefold() for part in parts}
    found.scans = xrays
    cases: dict[tuple[Hashable, Rules], dict[int, list[Part]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        rules = choice.rules or part.listed or UNNAMED
        fitting, index = _place(part, choice, written_out) if choice.rules else (part, part.index)
        modality = part.scan.modality or part.stated.modality
        if part.source:
            found.sources.append(SequenceSource(part.source, modality, "" if index is None else rules[index].name))
        if index is None:
            found.skip(part.scan.files, f"It is none of the sequences {_names(rules)}. {HOW_TO_SAY}")
            continue
        is_open = len(rules) == 1 and not (rules[0].sources or rules[0].known or part.listed) and sizes[part.case] > 1
        if is_open and (part.scan.variant or part.scan.modality is Modality.MR):
            part.scan.question = SEVERAL
        if len(rules) == 1 and not choice.rules and modality is not Modality.MR:
            rules = UNNAMED
        cases[fitting.case if len(rules) > 1 else part, rules][index].append(fitting)
    for (_, rules), case in cases.items():
        try:
            found.scans += _scans(case, rules, choice.modality)
        except InputError as error:
            found.skip([x for each in case.values() for part in each for x in part.scan.files], str(error), failed=True)
    used = {str(file.shown) for scan in found.scans for file in scan.files}
    found.skipped = [each for each in dict.fromkeys(found.skipped) if each.failed or each.path not in used]


def _names(rules: Sequence[SequenceRule]) -> str:
    return ", ".join(rule.name for rule in rules)


def _place(part: Part, choice: SequenceChoice, written_out: set[str]) -> tuple[Part, int | None]:
    """Which rule a part answers to: by its source, or else by its place."""
    rules, channels, readings = choice.rules, len(part.listed), list(part.readings())
    if part.source in choice.left_out:
        return part, None
    for test, reading in product(choice.tests(written_out), readings):
        if reading.source and (fitting := [index for index, rule in enumerate(rules) if test(reading.source, rule)]):
            is_one = len(rules) == 1 and not part.listed
            return (part if is_one else reading), fitting[0] if len(fitting) == 1 else None
    if channels and not part.stated.name:
        return part, part.index if channels <= len(rules) else None
    if len(rules) > 1 or channels > 1 or ((rules[0].sources or rules[0].known) and (part.source or rules[0].sources)):
        return part, None
    return part, None if are_different_sequences(part.stated.name, rules[0].name) else 0


def _scans(case: dict[int, list[Part]], rules: Rules, modality: Modality | None) -> list[FoundScan]:
    """One scan, or one for each way to choose among series that were repeated."""
    if len(rules) > 1:
        rules = tuple(replace(rule, name=rule.name or f"Sequence {number}") for number, rule in enumerate(rules, 1))
    if missing := [rule for index, rule in enumerate(rules) if index not in case]:
        raise InputError(
            f"Its scan lacks {_names(missing)}, and every scan needs all of {_names(rules)}. "
            f"Add what is missing. If it is there under another name: {HOW_TO_SAY[0].lower()}{HOW_TO_SAY[1:]}"
        )
    ways = list(islice(product(*(case[index] for index in range(len(rules)))), MAX_COMBINATIONS + 1))
    if len(ways) > MAX_COMBINATIONS:
        raise InputError(f"Too many of its series fit the same sequence. {HOW_TO_SAY}")
    scans, refusals = [], []
    for way in ways:
        try:
            scans.append(_joined(way, rules, modality))
        except InputError as error:
            refusals.append(error)
            continue
        if len(ways) > 1:
            numbers = ", ".join(part.scan.series.number if part.scan.series else part.scan.name for part in way)
            scans[-1].notes.append(f"It is made of series {numbers}.")
            scans[-1].question = REPEATED
    if not scans:
        raise refusals[0]
    return scans


def _joined(parts: Sequence[Part], rules: Rules, unstated: Modality | None) -> FoundScan:
    first = parts[0].scan
    stated = tuple(_settled(part, rule, unstated) for part, rule in zip(parts, rules, strict=True))
    named = list(zip((part.scan for part in parts), stated, strict=True))
    notes = [note for part in parts for note in part.scan.notes]
    notes += [note for other, rule in named[1:] for note in _check_position(first, stated[0].name, other, rule.name)]
    return replace(
        first,
        name=parts[0].name if len(parts) > 1 or parts[0].listed else first.name,
        files=list(dict.fromkeys(file for part in parts for file in part.scan.files)),
        read=partial(_read, named),
        modality=stated[0].modality,
        notes=list(dict.fromkeys(notes)),
        sequences=tuple(rule.name for rule in stated if rule.name),
        others=tuple(OtherSequence(x.name, x.series.series_uid if x.series else "", x.grid) for x, _ in named[1:]),
    )


def _settled(part: Part, rule: SequenceRule, unstated: Modality | None) -> SequenceRule:
    """The rule with the part's modality, if anything states it."""
    own = part.scan.modality or part.stated.modality
    if not own and OTHER_MODALITIES.search(part.stated.name):
        raise InputError(
            f"Its channel {part.stated.name} is neither CT nor MR. To import the others alone, name them under "
            "Sequences on the Import page, or with --sequence NAME=SOURCE."
        )
    name, is_stated = part.scan.location.name, own or unstated or part.listed or rule.sources or rule.known
    if not is_stated and (word := NEITHER_CT_NOR_MR.search(name)) and not modality_named(name):
        raise InputError(
            f"Its name says {word[0]}, and only CT and MR can be imported. If it is one, put CT or MR in its name."
        )
    if own and rule.modality and own is not rule.modality:
        raise InputError(f"It is {own}, but the project's sequence {rule.name} is {rule.modality}.")
    return SequenceRule(rule.name, own or rule.modality or unstated or modality_named(rule.name))


def _check_position(first: FoundScan, first_name: str, other: FoundScan, name: str) -> list[str]:
    """What to tell the user of a sequence that is to be put on the first's grid."""
    frames = {scan.series.frame_of_reference_uid for scan in (first, other) if scan.series} - {""}
    if len(frames) > 1:
        raise InputError(
            f"{name} and {first_name} lie in different frames of reference, so their positions cannot be compared. "
            "Register them first."
        )
    if turned_onto(other.grid, first.grid):
        return []
    covered = share_within(first.grid, other.grid)
    if not (first.measured and other.measured) or max(covered, share_within(other.grid, first.grid)) < MIN_OVERLAP:
        raise InputError(
            f"{name} and {first_name} do not lie at the same place in the patient, going by their headers. "
            "Register them first, or save them again with their positions."
        )
    rest = f" It covers {covered:.0%} of it, and is blank elsewhere." if covered < 0.98 else ""
    return [f"{name} was resampled to {first_name} by position; movement between them is not corrected.{rest}"]


def _read(named: Sequence[tuple[FoundScan, SequenceRule]]) -> ScanData:
    volumes, headers, first = [], [], None
    for scan, rule in named:
        data = scan.read()
        first = first or data
        volume = data.volume if scan.series else stated_as(data.volume, rule.modality)
        volumes.append(replace(on_grid(volume, named[0][0].grid), sequence=rule.name or volume.sequence))
        headers += data.headers if data is not first else []
    assert first
    volume = replace(volumes[0], others=(*volumes[0].others, *volumes[1:]))
    return ScanData(volume, first.headers, headers)
