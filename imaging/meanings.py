"""The coded meanings that a label may have. A label's `role` names one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Meaning:
    title: str
    scheme: str
    code: str
    is_anatomy: bool


MEANINGS = {
    "lung": Meaning("Lung", "SCT", "39607008", is_anatomy=True),
    "right_lung": Meaning("Right lung", "SCT", "3341006", is_anatomy=True),
    "left_lung": Meaning("Left lung", "SCT", "44029006", is_anatomy=True),
    "right_upper_lobe": Meaning("Upper lobe of right lung", "SCT", "42400003", is_anatomy=True),
    "right_middle_lobe": Meaning("Middle lobe of right lung", "SCT", "72481006", is_anatomy=True),
    "right_lower_lobe": Meaning("Lower lobe of right lung", "SCT", "266005", is_anatomy=True),
    "left_upper_lobe": Meaning("Upper lobe of left lung", "SCT", "44714003", is_anatomy=True),
    "left_lower_lobe": Meaning("Lower lobe of left lung", "SCT", "41224006", is_anatomy=True),
    "lesion": Meaning("Lesion", "SCT", "52988006", is_anatomy=False),
    "ground_glass": Meaning("Ground glass opacity", "DCM", "112120", is_anatomy=False),
    "consolidation": Meaning("Lung consolidation", "SCT", "95436008", is_anatomy=False),
    "effusion": Meaning("Pleural effusion", "SCT", "60046008", is_anatomy=False),
}
