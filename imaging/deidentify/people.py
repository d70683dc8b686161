"""Whether two DICOM headers are of one person. Every hospital counts its patients from 1, so a number is not enough."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from imaging.deidentify.pseudonyms import PSEUDONYM

# What anonymisers put in place of every patient's number or name. Taken at face value, it makes everyone one patient.
PLACEHOLDER = re.compile(
    r"([\W_0x]|anon[a-z]*|unknown|none|null|n/?a|no ?(id|name)|patient|id|removed)*", re.IGNORECASE
)
LAST_PLACEHOLDER_DATE = "19010101"
MAX_NUMBER_DIGITS = 20


@dataclass(frozen=True)
class Person:
    """What a header says of its patient; whatever it does not say is empty.

    `identity` is the most lasting thing among that, as written: the number, else the name, else the study.
    """

    identity: str
    number: str
    issuer: str
    birth_date: str
    name: tuple[str, ...]

    @classmethod
    def of(cls, header: Mapping[str, str], fallback: str = "") -> Self:
        number, name, issuer = (
            _given(header.get(key, "")) for key in ("PatientID", "PatientName", "IssuerOfPatientID")
        )
        born = re.sub(r"\D", "", header.get("PatientBirthDate", ""))
        return cls(
            identity=number or name or header.get("StudyInstanceUID") or fallback,
            number=number,
            issuer="".join(words_in(issuer)),
            birth_date=born if len(born) == len(LAST_PLACEHOLDER_DATE) and born > LAST_PLACEHOLDER_DATE else "",
            name=() if PSEUDONYM.match(name) else tuple(sorted(words_in(name))),
        )

    def shares_identity(self, other: Self) -> bool:
        """The same number; or the same name, where a number is missing or written in another way."""
        if self.identity == other.identity:
            return True
        if not self.name or self.name != other.name:
            return False
        if bool(self.number) != bool(other.number):
            return bool(self.birth_date) and self.birth_date == other.birth_date
        return patient_key(self.number) == patient_key(other.number)

    def differences(self, others: Sequence[Self]) -> list[str]:
        """What rules out that this is the patient of whom the `others` speak. A missing value rules out nothing."""
        agreements = {
            "issuer": [self.issuer == other.issuer for other in others if self.issuer and other.issuer],
            "birth date": [
                self.birth_date == each.birth_date for each in others if self.birth_date and each.birth_date
            ],
            "name": [_names_agree(self.name, other.name) for other in others if self.name and other.name],
        }
        return [field for field, agreed in agreements.items() if agreed and not any(agreed)]


def words_in(text: str) -> list[str]:
    """Without case, accents, apostrophes or the zeros in front of numbers. Müller, MUELLER and Muller are one word."""
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", text).casefold())
    words = re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[aou])e", "", plain))
    return [word.lstrip("0") or "0" for word in words]


def patient_key(written: str) -> str:
    """One text for the ways in which people and spreadsheets write a patient: P1 and p1; 007, 7 and 7.0."""
    number = re.fullmatch(r"0*([0-9]+)(\.0+)?", written)
    return number[1] if number else written.casefold()


def spellings(written: str) -> list[str]:
    """`written`, then the usual texts with its `patient_key`. A pseudonym can be looked up only by the exact text."""
    key = patient_key(written)
    padded = [f"{key}.0", *map(key.zfill, range(MAX_NUMBER_DIGITS + 1))] if key.isdigit() else []
    return list(dict.fromkeys([written, key, written.upper(), written.title(), written.capitalize(), *padded]))


def _given(value: str) -> str:
    return "" if PLACEHOLDER.fullmatch(value[:24]) else value[:200]


def _names_agree(one: Iterable[str], other: Iterable[str]) -> bool:
    """One may lack a middle name or a title, or give an initial for a name."""
    fewer, more = sorted((list(Counter(a) - Counter(b)) for a, b in ((one, other), (other, one))), key=len)
    return all(any(_is_initial(a, b) or _is_initial(b, a) for b in more) for a in fewer)


def _is_initial(letter: str, word: str) -> bool:
    return len(letter) == 1 and letter.isalpha() and word.startswith(letter)
