from dataclasses import replace

import numpy as np
import pytest

from imaging.layers import Label, Layer, preset
from imaging.masks import IGNORE
from imaging.readers.found import Segment
from imaging.readers.label_mapping import BY_SIDE, MaskGroup, suggest
from imaging.readers.rtstruct import fill
from tests.scan_files import GRID


def suggestion(labels, segments, layer="", pattern="masks/*", legend=None):
    """`segments` are numbers or names. The first lies at the patient's right edge, and the others at the left."""
    group = MaskGroup(pattern, layer, legend or {})
    parts = [
        Segment(*((1, each) if isinstance(each, str) else (each, "")), np.array([0 if position == 0 else 9]))
        for position, each in enumerate(segments)
    ]
    group.count("scan", parts, GRID.axial(GRID.shape, (5, 20, 20)))
    found = suggest({"": group}, preset(labels) if isinstance(labels, str) else labels)[""]
    return None if found.doubt else {key: (to.layer, to.value) for key, to in found.destinations.items()}


def test_named_segments_go_to_the_labels_they_name_and_the_rest_are_left_out():
    names = ["Lung_L", "right lung", "GGO", "Heart", "lung vessels", "Ignore: lesions"]

    assert suggestion("covid", names) == {
        "Lung_L": ("lungs", 2),
        "right lung": ("lungs", 1),
        "GGO": ("lesions", 1),
        "Ignore: lesions": ("lesions", IGNORE),
    }


def test_a_lung_nodule_is_a_lesion_and_not_a_lung():
    assert suggestion("lesion", ["lung nodule", "Lungs"]) == {"lung nodule": ("lesions", 1), "Lungs": ("lungs", 1)}


def test_numbered_lungs_get_their_side_from_where_they_lie():
    assert suggestion("covid", [2, 1], "lungs") == {"2": ("lungs", 1), "1": ("lungs", 2)}
    assert suggestion("covid", [1], "lungs") == {"1": ("lungs", BY_SIDE)}


def test_a_folder_or_file_name_tells_the_layer_or_label():
    assert suggestion("lesion", [1], pattern="infection_mask/*") == {"1": ("lesions", 1)}
    assert suggestion("covid", [255], pattern="*/consolidation") == {"255": ("lesions", 2)}


def test_a_data_sets_own_names_outrank_its_numbers():
    legend = {1: "consolidation", 2: "GGO", 3: "ignore"}

    assert suggestion("covid", [1, 2, 3], pattern="labelstr/*", legend=legend) == {
        "1": ("lesions", 2),
        "2": ("lesions", 1),
        "3": ("lesions", IGNORE),
    }


def test_255_is_unreviewed_beside_labels_but_the_structure_in_a_white_mask():
    assert suggestion("lesion", [1, 255], "lesions") == {"1": ("lesions", 1), "255": ("lesions", IGNORE)}
    assert suggestion("lesion", [255], "lesions") == {"255": ("lesions", 1)}


@pytest.mark.parametrize(
    ("segments", "options"),
    [
        ([1], {"layer": "lesions"}),
        ([1, 2], {"layer": "lesions", "legend": {1: "liver", 2: "spleen"}}),
        (["GGO", "tumour"], {"layer": "lesions"}),
        ([1, 7], {"layer": "lesions"}),
        (["Liver"], {"layer": "lesions"}),
        (range(1, 30), {"layer": "lungs"}),
        ([1, 2], {}),
    ],
)
def test_nothing_is_guessed_where_the_masks_do_not_say(segments, options):
    assert suggestion("covid", segments, **options) is None


def test_chest_layers_are_known_by_their_recipes_and_not_by_their_names():
    renamed = [replace(layer, name=name) for layer, name in zip(preset("lesion"), ["organ", "spots"], strict=True)]
    general = [Layer(name, (Label(1, "Other", "#ffffff"),)) for name in ("lungs", "lesions")]

    assert suggestion(renamed, ["Lung_L", "GGO", "Ignore: lesions"]) == {
        "Lung_L": ("organ", 1),
        "GGO": ("spots", 1),
        "Ignore: lesions": ("spots", IGNORE),
    }
    assert suggestion(renamed, [1], pattern="infection_mask/*") == {"1": ("spots", 1)}
    assert suggestion(general, ["Lung_L", "GGO"]) is suggestion(general, [1], pattern="infection_mask/*") is None
    assert len(suggestion(general, range(1, 30), "lungs")) == 29


def test_a_label_coded_as_any_lesion_is_not_chosen_from_among_several():
    labels = (Label(1, "Mass", "#ffffff", "lesion"), Label(2, "Emphysema", "#ffffff"))
    layers = [replace(preset("covid")[1], labels=labels)]

    assert suggestion(layers, ["infection"]) is suggestion(layers, [1], pattern="*_lesion") is None


def test_an_unreviewed_part_of_an_unknown_layer_is_not_dropped_unasked():
    assert suggestion("covid", ["GGO", "Ignore: spots"]) is None
    assert suggestion("covid", ["GGO", "Ignore: lungs"], "lesions") == {"GGO": ("lesions", 1)}


def test_a_contour_inside_another_is_a_hole():
    def square(low, high):
        return np.array([[low, low], [low, high], [high, high], [high, low]])

    assert fill([square(-0.5, 2.5), square(0.5, 1.5)], (3, 4)).astype(int).tolist() == [
        [1, 1, 1, 0],
        [1, 0, 1, 0],
        [1, 1, 1, 0],
    ]
