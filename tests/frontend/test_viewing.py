import io
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from annotator.cli import main
from annotator.projects.services import revise_protocol
from imaging.grid import Grid
from imaging.layout import Layout
from imaging.volume import Volume
from tests.at_viewer import two_densities
from tests.damage import truncate


def grey_at(desk, point, axis=0):
    x, y = desk.position(point, axis)
    picture = desk.page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return Image.open(io.BytesIO(picture)).getpixel((0, 0))[0]


def test_windows_the_probe_and_the_slab_show_the_true_values(scan_with, sit_at, page):
    volume = two_densities()
    volume.voxels[3, 4:12, 4:8] = 1000
    desk = sit_at(scan_with(volume))
    assert [grey_at(desk, (2, 8, column)) for column in (5, 24)] == [94, 236]

    desk.press("2")
    assert [grey_at(desk, (2, 8, column)) for column in (5, 24)] == [0, 128]
    desk.press("m")
    assert grey_at(desk, (2, 8, 5)) == 255

    desk.drag((2, 8, 20), (2, 8, 26))
    desk.shows("#pane-0 .probe", "40 HU")
    assert desk.value("viewer.settings.width") > 400


def test_uneven_coronal_slices_are_reformatted_head_up_at_their_true_depths(scan_with, sit_at):
    origins = np.array([[0.0, depth_mm, 0] for depth_mm in (0, 4, 8, 40)])
    grid = Grid((4, 32, 32), origins, origins[-1] / 3, np.array([0.0, 0, -2]), np.array([2.0, 0, 0]))
    hu = np.full(grid.shape, -800, dtype=np.int16)
    hu[3, :8] = 40
    desk = sit_at(scan_with(Volume(hu, grid)))

    desk.shows("#pane-2 .letter.top", "S")
    front, back, below = (np.array(desk.position((*at, 10), axis=2)) for at in [(0, 4), (3, 4), (3, 24)])
    np.testing.assert_allclose(back - front, (below - back)[::-1], atol=0.01)
    assert below[1] > back[1]
    # The picture is smoothed, so lung (94) gives way to tissue (236) half way across the wide gap.
    before, after, lung = (grey_at(desk, (*at, 10), axis=2) for at in [(2.4, 4), (2.6, 4), (3, 24)])
    assert lung == 94 <= before < (94 + 236) / 2 < after


def test_the_mouse_and_the_keys_move_through_linked_views(scan_with, sit_at, page):
    desk = sit_at(scan_with())

    desk.drag((2, 7, 25))
    desk.shows("#pane-1 .title", "Coronal  8 / 32")
    desk.shows("#pane-2 .title", "Sagittal  26 / 32")
    page.mouse.wheel(0, 120)
    desk.shows("#pane-0 .title", "Axial  4 / 6")

    fitted = desk.position((3, 10, 10))
    desk.drag((3, 20, 20), (3, 14, 20), button="right")
    desk.drag((3, 20, 20), (3, 20, 22), button="middle")
    assert desk.position((3, 10, 10)) != fitted
    desk.press("Space")
    assert desk.position((3, 10, 10)) == fitted

    page.dblclick("#pane-1")
    expect(page.locator("#pane-0")).to_be_hidden()
    desk.press("Shift+Space", "Home", "y")
    page.wait_for_selector("#cine[aria-pressed=true]")
    expect(page.locator("#pane-1 .title")).not_to_have_text("Coronal  1 / 32")


def test_the_ruler_measures_millimetres_across_thick_slices(scan_with, sit_at, page):
    page.add_init_script("CanvasRenderingContext2D.prototype.fillText = (text) => (window.written = text)")
    desk = sit_at(scan_with())

    desk.press("r")
    desk.drag((1, 16, 4), (4, 16, 12), axis=1)
    desk.press("Space")

    assert page.evaluate("written") == "20.0 mm"


@pytest.mark.parametrize("stored_as", [Layout(flips=(0, 2)), Layout(axes=(2, 0, 1), flips=(1,))])
def test_a_mark_on_the_patients_left_is_exported_on_the_patients_left(scan_with, sit_at, page, tmp_path, stored_as):
    volume = two_densities(spacing_mm=(5, 1, 2))
    desk = sit_at(scan_with(stored_as.volume(volume)))
    letter = page.locator("#pane-0 .letter", has_text="L").bounding_box()

    desk.press("b", "[", "[", "[", "[", "[")
    page.mouse.click(letter["x"] - 60, letter["y"] + 30)
    desk.press("Shift+F")
    page.get_by_role("button", name="Confirm and finish").click()
    desk.shows("#reading-state", "Finished")
    done = CliRunner().invoke(
        main, ["export", "--project", "Study", "--format", "nifti", "--out", str(tmp_path / "out")]
    )

    assert done.exit_code == 0, done.output
    exported = nibabel.load(tmp_path / "out" / "lesions" / "scan.nii.gz")
    right_mm, _, up_mm = nibabel.affines.apply_affine(exported.affine, np.argwhere(exported.get_fdata() == 1)).mean(0)
    assert -62 <= right_mm < -50
    assert up_mm == pytest.approx(-10)


def test_a_picture_without_hounsfield_units_is_windowed_over_its_own_values(scan_with, sit_at, page):
    desk = sit_at(scan_with(replace(two_densities((1, 32, 32)), calibrated=False)))

    desk.press("b")
    page.mouse.move(*desk.position((0, 8, 24)))

    desk.shows("#pane-0 .probe", "Value 40")
    expect(page.locator(".options")).not_to_contain_text("HU")
    expect(page.locator("#pane-1")).to_be_hidden()
    assert [grey_at(desk, (0, 20, column)) for column in (5, 24)] == [0, 255]


def test_keys_protocol_exclusion_and_other_series_work_by_keyboard(scan_with, sit_at, page, project, lead):
    for text in ("Old rules", "Leave out <b>vessels</b>"):
        revise_protocol(project, text=text, author=lead)
    later = scan_with(name="follow-up", patient="scan")
    desk = sit_at(scan_with())
    keys = desk.value("[...viewer.commands.values()].flatMap((each) => [each.key, each.otherKey]).filter(Boolean)")
    assert len(keys) == len(set(keys))

    desk.press("b", "Shift+ArrowLeft", "Shift+Enter", "?")
    assert desk.saved()[2, 16, 9] == 1
    desk.shows("#keys-dialog", "Remove small islands")
    desk.press("Escape", "p")
    desk.shows("#protocol-dialog[open]", "Leave out <b>vessels</b>")
    desk.press("Escape", "Shift+E")
    page.keyboard.type("Motion\n")
    desk.shows("#notice", "Excluded: Motion")
    assert project.scans.get(pk=desk.scan.pk).status == "excluded"

    page.get_by_role("link", name="follow-up").press("Enter")
    page.wait_for_url(f"**/scans/{later.pk}/")


def test_a_damaged_scan_says_so_instead_of_staying_blank(scan_with, sit_at, page, live_server):
    scan = scan_with(name="case_7")
    truncate(scan.voxels_file)

    page.goto(f"{live_server.url}/scans/{scan.pk}/")

    expect(page.locator("#toasts")).to_contain_text("case_7 are damaged. Import it again")


def test_nothing_is_edited_or_confirmed_until_the_masks_have_arrived(scan_with, sit_at, page, live_server):
    scan, held = scan_with(lesions=np.ones((6, 32, 32), np.uint8)), []
    page.route("**/runs/*", lambda route: held.append(route))
    with page.expect_request("**/runs/*"):
        page.goto(f"{live_server.url}/scans/{scan.pk}/?slice=2")

    for key in "ec":
        page.keyboard.press(key)
    page.click("#pane-0")
    expect(page.locator("#toasts")).to_contain_text("still loading")
    held[0].continue_()
    page.wait_for_selector("body[data-ready]")

    assert page.evaluate("[...new Set(viewer.marks.slice('lesions', 2))]") == [1]
    assert not scan.readings.get().revisions.exists()


def test_an_outline_without_a_fill_has_a_dark_border_on_bright_tissue(scan_with, sit_at, page):
    lungs = np.zeros((6, 32, 32), np.uint8)
    lungs[..., 4:24] = 1
    desk = sit_at(scan_with(lungs=lungs))
    desk.press("Space")

    x, y = desk.position((2, 8, 23.5))
    across = Image.open(io.BytesIO(page.screenshot(clip={"x": x - 4, "y": y, "width": 8, "height": 1}))).convert("L")
    assert np.asarray(across).min() < 40 < 200 < np.asarray(across)[0, -1]
