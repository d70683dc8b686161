"""A classical proposal against a radiologist's mask, measured here and by MONAI, SimpleITK and scikit-learn."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from sklearn import metrics

from imaging.layers import preset
from imaging.layout import Layout
from imaging.metrics.detection import Detection
from imaging.metrics.overlap import Overlap, volume_ml
from imaging.metrics.roc import Roc
from imaging.metrics.sides import split_lungs
from imaging.metrics.sizes import area_cm2, long_axis_mm
from imaging.metrics.surface import surface_distances
from imaging.readers.single import read_mask, read_scan
from tests.trained import masks_of


@pytest.fixture(scope="module")
def case(data):
    """Lesions labelled 2 where they are ground glass and 5 where dense, on thick slices."""
    folder = data / "covid-volumes"
    volume = read_scan(folder / "images" / "radiopaedia_4.nii.gz")
    volume = Layout.to_standard(volume.grid).volume(volume)
    assert volume.grid.spacing_mm[0] > 2 * volume.grid.spacing_mm[1]
    proposal = masks_of(volume, preset("covid"))
    kind = np.where(volume.voxels > -400, 5, 2).astype(np.uint8)
    truth = read_mask(folder / "lesions" / "radiopaedia_4.nii.gz", volume.grid)
    return volume, kind * (proposal["lesions"] > 0), kind * (truth > 0), proposal["lungs"]


def image_of(voxels, grid):
    image = sitk.GetImageFromArray(voxels.astype(np.uint8))
    image.SetSpacing(grid.spacing_mm[::-1][: voxels.ndim])
    return image


def selected(mask, label):
    return mask > 0 if label is None else mask == label


@pytest.mark.parametrize("label", [None, 2, 5])
def test_overlap_and_surface_metrics_equal_monais(case, label):
    import torch
    from monai import metrics as monai

    volume, mask, truth, _ = case
    pair = [torch.from_numpy(selected(voxels, label))[None, None].float() for voxels in (mask, truth)]
    options = {"include_background": True, "spacing": volume.grid.spacing_mm}
    counts = monai.get_confusion_matrix(*pair)
    overlap, distances = Overlap.of(mask, truth, label), surface_distances(mask, truth, volume.grid, label)

    assert 0.2 < overlap.dice < 0.95
    assert overlap.dice == pytest.approx(monai.compute_dice(*pair).item())
    assert overlap.jaccard == pytest.approx(monai.compute_iou(*pair).item())
    for name in ("accuracy", "sensitivity", "specificity"):
        assert getattr(overlap, name) == pytest.approx(monai.compute_confusion_matrix_metric(name, counts).item())
    assert distances.hd95_mm == pytest.approx(monai.compute_hausdorff_distance(*pair, percentile=95, **options).item())
    assert distances.dice_within(2) == pytest.approx(monai.compute_surface_dice(*pair, [2], **options).item())


def test_sizes_equal_simpleitks(case):
    volume, _, truth, lungs = case
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(image_of(truth, volume.grid))
    assert volume_ml(truth == 5, volume.grid) == pytest.approx(shapes.GetPhysicalSize(5) / 1000)

    middle = lungs[len(lungs) // 2]
    shapes.ComputeFeretDiameterOn()
    shapes.Execute(image_of(middle, volume.grid))
    assert area_cm2(middle == 2, volume.grid) == pytest.approx(shapes.GetPhysicalSize(2) / 100)
    # SimpleITK measures between pixel centres, so it comes out shorter by between a pixel's side and its diagonal.
    longer_by = (long_axis_mm(middle == 2, volume.grid) - shapes.GetFeretDiameter(2)) / volume.grid.spacing_mm[1]
    assert 1 <= longer_by <= 2**0.5 + 1e-6


def test_lesion_counts_equal_simpleitks(case):
    volume, mask, truth, _ = case
    lesions = sitk.ConnectedComponent(image_of(truth > 0, volume.grid), True)
    measured = sitk.LabelIntensityStatisticsImageFilter()
    measured.Execute(lesions, image_of(mask > 0, volume.grid))
    covered = [measured.GetMean(label) for label in measured.GetLabels() if measured.GetPhysicalSize(label) >= 50]
    detection = Detection.of(mask, truth, volume.grid)
    assert len(covered) > 3
    assert (detection.in_truth, detection.detected) == (len(covered), sum(share >= 0.1 for share in covered))


def test_auc_equals_scikit_learns(case):
    _, mask, truth, _ = case
    scores, truth = ndimage.gaussian_filter((mask[::6] > 0) * np.uint8(255), (0, 4, 4)), truth[::6]
    assert Roc.of(scores, truth).auc == pytest.approx(metrics.roc_auc_score(truth.ravel() > 0, scores.ravel()))


def test_geometry_recovers_the_sides_of_real_lungs(case):
    *_, lungs = case
    right, left = split_lungs(lungs > 0)
    assert ((right + 2 * left) == lungs)[lungs > 0].mean() > 0.995
