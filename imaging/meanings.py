"""The coded meanings that a label may have. A label's `role` names one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Meaning:
    """`title` is the code's own text, and `other_names` are what data sets call it too."""

    title: str
    scheme: str
    code: str
    is_anatomy: bool
    other_names: tuple[str, ...] = ()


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
    "ground_glass": Meaning(
        "Ground glass opacity", "DCM", "112120", is_anatomy=False, other_names=("ground glass", "GGO")
    ),
    "consolidation": Meaning("Lung consolidation", "SCT", "95436008", is_anatomy=False, other_names=("consolidation",)),
    "effusion": Meaning("Pleural effusion", "SCT", "60046008", is_anatomy=False),
    "nodule": Meaning("Nodule", "SCT", "27925004", is_anatomy=False, other_names=("lung nodule",)),
    "tumor": Meaning("Neoplasm", "SCT", "108369006", is_anatomy=False, other_names=("tumor", "tumour")),
    "edema": Meaning("Edema", "SCT", "79654002", is_anatomy=False, other_names=("oedema",)),
    "necrosis": Meaning("Necrosis", "SCT", "6574001", is_anatomy=False),
    "enhancing_lesion": Meaning(
        "Enhancing Lesion", "NCIt", "C113842", is_anatomy=False, other_names=("enhancing tumor", "enhancing tumour")
    ),
    "cyst": Meaning("Cyst", "SCT", "367643001", is_anatomy=False),
    "heart": Meaning("Heart", "SCT", "80891009", is_anatomy=True),
    "right_ventricle": Meaning("Right ventricle", "SCT", "53085002", is_anatomy=True),
    "left_ventricle": Meaning("Left ventricle", "SCT", "87878005", is_anatomy=True),
    "myocardium": Meaning("Left Ventricle Myocardium", "SCT", "49848007", is_anatomy=True, other_names=("myocardium",)),
    "aorta": Meaning("Aorta", "SCT", "15825003", is_anatomy=True),
    "liver": Meaning("Liver", "SCT", "10200004", is_anatomy=True),
    "gallbladder": Meaning("Gallbladder", "SCT", "28231008", is_anatomy=True, other_names=("gall bladder",)),
    "spleen": Meaning("Spleen", "SCT", "78961009", is_anatomy=True),
    "pancreas": Meaning("Pancreas", "SCT", "15776009", is_anatomy=True),
    "stomach": Meaning("Stomach", "SCT", "69695003", is_anatomy=True),
    "kidney": Meaning("Kidney", "SCT", "64033007", is_anatomy=True),
    "right_kidney": Meaning("Right kidney", "SCT", "9846003", is_anatomy=True),
    "left_kidney": Meaning("Left kidney", "SCT", "18639004", is_anatomy=True),
    "prostate": Meaning("Prostate", "SCT", "41216001", is_anatomy=True),
    "brain": Meaning("Brain", "SCT", "12738006", is_anatomy=True),
    "hippocampus": Meaning("Hippocampus", "SCT", "5366008", is_anatomy=True),
}
