"""What the dataset.json of nnU-Net or the Decathlon says: a data set's labels, and the sequences of its scans."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from pathlib import Path, PurePosixPath
from typing import Any, Self

from imaging.errors import InputError
from imaging.layers import Label, Layer
from imaging.masks import MAX_LABEL
from imaging.meanings import MEANINGS
from imaging.readers import limits
from imaging.readers.found import FoundScan
from imaging.readers.sequence_names import SequenceRule, modality_named
from imaging.readers.side_files import DATA_SET, MANIFEST, NOT_REVIEWED, Legend, data_set_legend, read_side_file
from imaging.readers.vocabulary import words_of
from imaging.volume import Modality

MAX_NAME_LENGTH = 64
TEST_SET = "imagesTs"


@dataclass(frozen=True)
class DataSet:
    """`whole_cases` are the files that the Decathlon's form lists. Each is a whole scan, whatever its name ends in.

    So is every file unless they are `numbered`.
    """

    legend: Legend
    channels: tuple[SequenceRule, ...]
    whole_cases: frozenset[str] = frozenset()
    numbered: bool = True

    @classmethod
    def parse(cls, content: bytes) -> Self:
        if len(content) > limits.MAX_TABLE_BYTES:
            raise InputError(f"The {DATA_SET} is over the limit of {limits.MAX_TABLE_BYTES // 10**6} MB.")
        try:
            stated = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The {DATA_SET} is not JSON.") from error
        return cls.from_json(stated if isinstance(stated, dict) else {})

    @classmethod
    def from_json(cls, stated: dict[str, Any]) -> Self:
        listed = [each for key in ("training", "test") if isinstance(stated.get(key), list) for each in stated[key]]
        files = (PurePosixPath(str(each.get("image") if isinstance(each, dict) else each)).name for each in listed)
        channels = _channels(stated.get("channel_names", stated.get("modality")))
        # Our exports add them, since nnU-Net needs every channel in Hounsfield units to be called CT.
        with suppress(InputError):
            if len(sequences := _sequences(stated)) == len(channels):
                channels = sequences
        return cls(data_set_legend(stated.get("labels")), channels, frozenset(files))

    def layer(self, name: str, colors: Sequence[str]) -> Layer:
        """Its labels keep their values, unless one is too high for a mask."""
        names = {value: text.strip()[:MAX_NAME_LENGTH] for value, text in self.legend.items() if text != NOT_REVIEWED}
        if not 0 < len(names) <= MAX_LABEL:
            raise InputError(f"The {DATA_SET} names {len(names)} labels; a layer has 1 to {MAX_LABEL}.")
        if len({text.casefold() for text in names.values()} - {""}) < len(names):
            raise InputError(f"Each label in the {DATA_SET} needs a name of its own.")
        values = sorted(names) if max(names) <= MAX_LABEL else range(1, len(names) + 1)
        roles = {frozenset(words_of(text)): role for role, x in MEANINGS.items() for text in (x.title, *x.other_names)}
        labels = (
            Label(value, text, color, roles.get(frozenset(words_of(text)), ""))
            for value, (_, text), color in zip(values, sorted(names.items()), cycle(colors), strict=False)
        )
        return Layer(name, tuple(labels))


def is_in_test_set(scan: FoundScan) -> bool:
    return scan.location.parent.name == TEST_SET


def data_set_around(file: Path) -> DataSet | None:
    """What describes the images in a file's folder: a dataset.json in, beside or above it, or an export's manifest."""
    paths = [*(folder / DATA_SET for folder in file.parents[:3]), *(folder / MANIFEST for folder in file.parents[1:3])]
    described = (_read(path, path.stat().st_mtime_ns) for path in paths if path.is_file())
    return next((each for each in described if each.channels or not each.numbered), None)


@lru_cache(maxsize=16)
def _read(path: Path, modified_ns: int) -> DataSet:
    """Thousands of images may share a file, so it is read once."""
    stated = read_side_file(path)
    if path.name == DATA_SET:
        return DataSet.from_json(stated)
    if "contourloop" not in stated:
        return DataSet({}, ())
    channels = _sequences(stated)
    return DataSet({}, channels, numbered=len(channels) > 1)


def _sequences(stated: dict[str, Any]) -> tuple[SequenceRule, ...]:
    try:
        return tuple(SequenceRule(str(x["name"]), Modality(x["modality"])) for x in stated.get("sequences", ()))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The sequences in the {MANIFEST} that describes it cannot be read.") from error


def _channels(stated: Any) -> tuple[SequenceRule, ...]:
    if not isinstance(stated, dict):
        return ()
    if stated.keys() != set(map(str, range(len(stated)))):
        raise InputError(f"The channels in the {DATA_SET} must be numbered 0, 1, 2 and so on.")
    names = [str(stated[str(number)]).strip()[: MAX_NAME_LENGTH - 4] for number in range(len(stated))]
    uses = Counter(map(str.casefold, names))
    return tuple(
        SequenceRule(name if name and uses[name.casefold()] == 1 else f"{name} {number}".strip(), modality_named(name))
        for number, name in enumerate(names, 1)
    )
