"""The words in file names that say what a file is or shows, rather than whose it is."""

import re
import unicodedata
from collections.abc import Collection, Sequence

Words = tuple[str, ...]

FILE_WORDS = re.compile(
    r"(image|img|im|scan|ct|volume|vol|imaging|dicom|nifti|data|org|mask|seg|segmentation|label|labelmap|gt|truth"
    r"|annotation)s?(tr|ts)?"
)
# Data sets put these in the names of their scans too.
CHEST_WORDS = re.compile(r"(lung|lesion|infection)s?")
MAKING_WORDS = re.compile(
    r"(ground|groundtruth|manual|drawn|final|corrected|edited|reviewed|consensus|pred|predicted|prediction|auto|ai"
    r"|binary|contour|structure|rtstruct|rs|total|totalseg|totalsegmentator|nii|nrrd|png|dcm|copy|and|of)s?"
)
# A number after one of these counts attempts, not patients.
ATTEMPT_WORDS = re.compile(
    r"(reader|rater|annotator|observer|round|version|v|iteration|run|export|out|output|result)s?"
)
LESION_WORDS = re.compile(r"(lesion|infection|infiltrate|nodule|tumou?r|cancer)s?|opacit(y|ies)|gtv")
FINDING_WORDS = re.compile(r"(ggo|glass|groundglass|consolidation|effusion|pleural|lobe|roi|segment)s?|[rl][uml]l")
SIDE_WORDS = re.compile(r"left|right|upper|middle|lower|both")
# What TotalSegmentator and radiotherapy plans outline beside the lungs.
ANATOMY_WORDS = re.compile(
    r"(liver|spleen|kidney|gallbladder|stomach|pancreas|adrenal|gland|o?esophagus|trachea|thyroid|bowel|duodenum|colon"
    r"|rectum|urinary|bladder|prostate|cyst|sacrum|vertebra|vertebrae|vertebral|spine|spinal|cord|canal|heart|aorta"
    r"|myocardium|atrium|atrial|appendage|ventricle|pericardium|pericardial|vessel|vein|vena|cava|airway|trunk|humerus"
    r"|scapula|clavicula|clavicle|femur|hip|gluteus|autochthon|iliopsoas|brain|skull|rib|sternum|cartilage|bone|muscle"
    r"|fat|skin|body|breast|mediastinum|diaphragm|couch|table)s?|arter(y|ies)|bronch(us|i|ia)"
)
ANATOMY_ADJECTIVES = re.compile(
    r"small|pulmonary|brachiocephalic|subclavian|common|carotid|superior|inferior|portal|splenic|iliac|maximus|medius"
    r"|minimus|costal"
)
GROUP_WORDS = re.compile(r"site|cent(er|re)|hospital|clinic|institution|cohort|vendor|scanner")
FIRST_VISIT_WORDS = re.compile(r"baseline|bl|pre|before|initial|insp|inspiration|supine")
LATER_VISIT_WORDS = re.compile(
    r"follow|followup|fu|post|postop|after|repeat|rescan|visit|exp|expiration|prone|arterial|venous"
)
STRUCTURE_WORDS = (LESION_WORDS, FINDING_WORDS, SIDE_WORDS, ANATOMY_WORDS, ANATOMY_ADJECTIVES)


def words_of(name: str) -> Words:
    """The zeros in front of numbers are dropped."""
    plain = unicodedata.normalize("NFC", name).casefold()
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", plain))


def among(word: str, *kinds: re.Pattern[str]) -> bool:
    return any(kind.fullmatch(word) for kind in kinds)


def name_key(name: str) -> Words:
    """What a scan and its mask have in common: case_07_ct and mask-case7 both give (case, 7)."""
    return tuple(word for word in words_of(name) if not among(word, FILE_WORDS, CHEST_WORDS))


def without_attempts(words: Sequence[str]) -> Words:
    """Less the words for a kind of file and for who made it, such as mask, final and reader 2."""
    return tuple(
        word
        for before, word in zip(("", *words), words, strict=False)
        if not among(word, FILE_WORDS, MAKING_WORDS, ATTEMPT_WORDS)
        and not (word.isdigit() and among(before, ATTEMPT_WORDS))
    )


def case_words(name: str, label_words: Collection[str], *, numbered_structures: bool = False) -> Words:
    """The words that can only say whose a file is. With `numbered_structures`, not the 2 of lesion_2 or vertebra_L2."""
    kept, in_structure = [], False
    for word in without_attempts(words_of(name)):
        is_ordinal = in_structure and len(word) <= (2 if word.isdigit() else 1) and numbered_structures
        in_structure = is_ordinal or word in label_words or among(word, *STRUCTURE_WORDS)
        if not (in_structure or among(word, CHEST_WORDS)):
            kept.append(word)
    # After a case's name, v2 may be a visit as well as a version.
    return (*kept, "v") if kept and "v" in words_of(name) else tuple(kept)
