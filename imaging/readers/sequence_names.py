"""What sequences are called, and how the user says which series or file is which."""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Any, Self

from imaging.errors import InputError
from imaging.volume import Modality

MAX_SEQUENCES = 16
USUAL_NAMES = {
    "T1": re.compile(r"t1[nw]?"),
    "T1 with contrast": re.compile(r"t1w?(c|ce|gd|post|(with)?contrast)"),
    "T2": re.compile(r"t2w?"),
    "FLAIR": re.compile(r"(t2)?flair|t2f"),
}
CT_WORDS = re.compile(r"(?<![a-z])(n?c?e?ct(a|pa)?|hrct|ldct)(?![a-z])", re.IGNORECASE)
MR_WORDS = re.compile(
    r"(?<![a-z])(c?mr[ia]?|t[12](?!\d)(n|w|c|ce|gd|f)?|flair|cine|dwi|adc|hbv|dce|lge|b?ssfp|stir|swi|pdw?|tof|mprage)(?![a-z])",
    re.IGNORECASE,
)
OTHER_MODALITIES = re.compile(r"(?<![a-z])(pet|suv|spect|us|ultrasound|oct|rgb|microscopy)(?![a-z])", re.IGNORECASE)
# In a file's name, US and OCT are as often a country and a month.
NEITHER_CT_NOR_MR = re.compile(r"(?<![a-z])(pet|suv|spect|ultrasound)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class SequenceRule:
    """A sequence that every scan is to have.

    `sources` are series descriptions or endings of file names, with * for any text.
    `known` are those given in earlier imports, as digests unless they have a *.
    """

    name: str
    modality: Modality | None = None
    sources: tuple[str, ...] = ()
    known: tuple[str, ...] = ()


@dataclass(frozen=True)
class SequenceChoice:
    """With no `rules`, the files' own layout decides. `modality` is that of the files which do not state theirs.

    The sources that are `left_out` are no sequence, whatever they are called. Unless it `reads_channel_name`, what a
    data set calls its only channel says nothing of the modality.
    """

    rules: tuple[SequenceRule, ...] = ()
    modality: Modality | None = None
    left_out: tuple[str, ...] = ()
    digest: Callable[[str], str] = str
    reads_channel_name: bool = True

    def __post_init__(self) -> None:
        if len({usual_name(rule.name) for rule in self.rules}) < len(self.rules):
            raise InputError("Each sequence needs a name of its own.")
        if len(self.rules) > MAX_SEQUENCES or not all(0 < len(rule.name) <= 64 for rule in self.rules):
            raise InputError(f"A scan has up to {MAX_SEQUENCES} sequences, each with a name of 1 to 64 characters.")

    def tests(self, written_out: Container[str] = ()) -> list[Callable[[str, SequenceRule], bool]]:
        """Whether a source is a sequence, the strongest first: by what was just said, what was said before, or name.

        What is `written_out`, in lower case, is no pattern.
        """
        return [
            lambda source, rule: source.casefold() in map(str.casefold, rule.sources),
            lambda source, rule: any(fits(source, x) for x in rule.sources if x.casefold() not in written_out),
            lambda source, rule: self.digest(source) in rule.known,
            lambda source, rule: any(fits(source, pattern) for pattern in rule.known),
            lambda source, rule: usual_name(source) == usual_name(rule.name),
        ]

    def name_for(self, source: str) -> str:
        """Empty unless it is exactly one sequence."""
        fitting = ([rule.name for rule in self.rules if test(source, rule)] for test in self.tests())
        names = next(filter(None, fitting), [])
        return names[0] if len(names) == 1 else ""

    @classmethod
    def from_json(cls, stated: dict[str, Any]) -> Self:
        rules = tuple(SequenceRule(rule["name"], sources=tuple(rule["sources"])) for rule in stated["rules"])
        return cls(rules, Modality(stated["modality"]) if stated["modality"] else None, tuple(stated["left_out"]))

    @classmethod
    def from_options(cls, options: Iterable[str], modality: str | None) -> Self:
        """From a command's NAME=SOURCE options. A name may be given again, for another source."""
        sources: dict[str, list[str]] = {}
        for option in options:
            name, equals, source = map(str.strip, option.partition("="))
            if not (name and equals and source):
                raise InputError('--sequence takes NAME=SOURCE, such as FLAIR="*flair*". `inspect` lists the sources.')
            sources.setdefault(name, []).append(source)
        rules = tuple(SequenceRule(name, sources=tuple(each)) for name, each in sources.items())
        return cls(rules, Modality(modality.upper()) if modality else None)


def usual_name(name: str) -> str:
    """One spelling for t1c, T1ce and T1 with contrast. Other names only lose their case and punctuation."""
    plain = re.sub(r"[^\w*]|_", "", name.casefold().replace("+", "with").replace("withc", "c"))
    return next((usual for usual, spellings in USUAL_NAMES.items() if spellings.fullmatch(plain)), plain)


def series_source(description: str, number: str) -> str:
    return description or f"series {number}".strip()


def modality_named(name: str) -> Modality | None:
    words = _spaced(name)
    return Modality.CT if CT_WORDS.search(words) else Modality.MR if MR_WORDS.search(words) else None


def are_different_sequences(one: str, other: str) -> bool:
    """Both names say which kind of MR sequence they mean, and they share none."""
    ours, theirs = _kinds(one), _kinds(other)
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _kinds(name: str) -> set[str]:
    if usual_name(name) in USUAL_NAMES:
        return {usual_name(name)}
    return {usual_name(match[0]) for match in MR_WORDS.finditer(_spaced(name))} - {"mr", "mri", "cmr", "cmri"}


def _spaced(name: str) -> str:
    """nnU-Net calls ACDC's channel cineMRI."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)


def fits(source: str, pattern: str) -> bool:
    """In any letter case."""
    first, *pieces = pattern.casefold().split("*")
    text = source.casefold()
    if not (pieces and text.startswith(first)):
        return text == first
    at = len(first)
    for piece in pieces[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(pieces[-1])
