"""Which masks the burden is measured from, as layers and labels change."""

import pytest

from annotator.administration.label_changes import add_label, change_label, merge_label
from annotator.administration.layer_changes import change_layer
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.annotation.readings import open_reading
from annotator.annotation.unreviewed import declare_absent
from annotator.diagnosis.measuring import measure, measure_truths
from annotator.diagnosis.scan_table import scan_table
from annotator.projects.services import create_project
from imaging.layers import Label, Layer
from tests.factories import make_user
from tests.teamwork import add_tiny_scans, band, read, save

# A column is 16 rows on 2 slices, of 5 cubic millimetres each.
COLUMN_ML = 0.16
LUNGS, LESIONS = band(0, 8) + band(8, 16, 2), band(0, 2) + band(2, 3, 2)


@pytest.fixture
def reading(project):
    (scan,) = add_tiny_scans(project, 1)
    return store_confirmed(scan, {"lungs": LUNGS, "lesions": LESIONS}, source=Reading.Source.IMPORTED)


def row(project, *, update=True):
    project.refresh_from_db()
    if update:
        list(measure_truths(project, lambda *_: None))
    header, (cells,) = scan_table(project)
    return dict(zip(header, cells, strict=True))


def fresh(reading):
    return Reading.objects.get(pk=reading.pk)


def test_the_table_takes_each_layer_from_its_own_truth(project):
    (scan,) = add_tiny_scans(project, 1)
    theirs = read(scan, make_user("ada"), LESIONS)
    store_confirmed(scan, {"lungs": LUNGS}, source=Reading.Source.IMPORTED)

    assert row(project)["lesion_percent"] == pytest.approx(100 * 3 / 16)
    assert measure(fresh(theirs)).figures["lesion_percent"] is None
    assert row(project, update=False)["lungs_confirmed"] is True

    store_confirmed(scan, {"lungs": band(0, 6)}, source=Reading.Source.IMPORTED)
    assert row(project, update=False)["lesion_percent"] is None
    assert row(project)["lesion_percent"] == pytest.approx(50)


def test_renamed_labels_are_not_reported_as_ground_glass_or_consolidation(project, reading):
    assert measure(fresh(reading)).figures["ground_glass_ml"] == pytest.approx(2 * COLUMN_ML)
    for value, name in enumerate(["Solid nodule", "Mass", "Emphysema"], 1):
        change_label(project, project.layer("lesions"), value, name=name)

    for figures in (measure(fresh(reading)).figures, row(project)):
        assert (figures["ground_glass_ml"], figures["consolidation_ml"]) == (None, None)
        assert figures["lesion_ml"] == pytest.approx(3 * COLUMN_ML)


def test_renamed_layers_keep_their_part_and_merged_labels_are_measured_again(project, reading):
    row(project)
    for layer, name in zip(project.layers, ["organ", "opacities"], strict=True):
        change_layer(project, layer, name=name)
    merge_label(project, project.layer("opacities"), 2, into=1)

    assert row(project, update=False)["ground_glass_ml"] is None
    assert row(project)["ground_glass_percent"] == pytest.approx(100 * 3 / 16)


def test_a_label_added_later_makes_the_figures_provisional_until_it_is_declared_absent(project, reading):
    value = add_label(project, project.layer("lesions"), name="Nodule", color="#ffffff")
    assert measure(fresh(reading)).caution == "Provisional: the layer lesions is not wholly confirmed."
    assert (row(project)["lesions_confirmed"], row(project)["lesion_ml"]) == (False, None)

    declare_absent(project, project.layer("lesions"), value, project.scans.all())

    assert (measure(fresh(reading)).caution, row(project)["lesions_confirmed"]) == ("", True)


def test_any_layer_gives_its_labels_volumes_once_it_is_wholly_confirmed(api, lead):
    labels = (Label(3, "Cyst", "#ff0000"), Label(1, "Tumour", "#00ff00"))
    liver = create_project("Liver", [Layer(name, labels) for name in ("lungs", "lesions")], lead=lead)
    reading = open_reading(add_tiny_scans(liver, 1)[0], lead)
    save(reading, "lesions", band(0, 2) + band(2, 7, 3))
    save(reading, "lungs", band(0, 4), [0])
    measure(fresh(reading))

    cells, shown = row(liver), api.get(f"/api/readings/{reading.pk}/burden/").json()["burden"]["labels"]

    assert [cells[f"lesions.{name}_ml"] for name in ("Cyst", "Tumour")] == pytest.approx([5 * COLUMN_ML, 2 * COLUMN_ML])
    assert (cells["lesions.confirmed"], cells["lungs.confirmed"], cells["lungs.Tumour_ml"]) == (True, False, None)
    assert "lesion_ml" not in cells
    assert shown[1] == {"layer": "lungs", "name": "Tumour", "ml": pytest.approx(2 * COLUMN_ML), "confirmed": False}
    assert "<td>0.80</td>" in api.get(f"/reports/readings/{reading.pk}/").text
    save(reading, "lesions", band(0, 1))
    assert row(liver, update=False)["lesions.Tumour_ml"] is None
    assert row(liver)["lesions.Tumour_ml"] == pytest.approx(COLUMN_ML)


def test_only_a_project_of_the_chest_is_offered_the_covid_classes(client, project, lead):
    liver = create_project("Liver", [Layer("organ", (Label(1, "Liver", "#ff0000"),))], lead=lead)
    client.force_login(lead)

    pages = [client.get(f"/projects/{each.pk}/diagnosis/").text for each in (project, liver)]

    assert ['data-preset="covid"' in page for page in pages] == [True, False]
    assert 'data-preset="malignant"' in pages[1]


def test_lobes_scored_in_two_tabs_are_both_kept(api, project):
    url = f"/api/scans/{add_tiny_scans(project, 1)[0].pk}/severity/"

    api.patch(url, {"lobe": 0, "score": 2})

    assert api.patch(url, {"lobe": 3, "score": 5}).json() == {"lobes": [2, None, None, 5, None]}
    assert api.patch(url, {"lobe": 5, "score": 1}).status_code == 400
