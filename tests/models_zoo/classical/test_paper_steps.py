import numpy as np
from scipy import ndimage

from models_zoo.classical.fargs import fuzzy_c_means
from models_zoo.classical.fuzzy_connectedness import CONNECTED_AT, affinity, connected
from models_zoo.classical.poisson_shape import depth_and_normal, potential
from models_zoo.classical.rilml import cut


def test_fuzzy_connectedness_is_the_strongest_path_s_weakest_link():
    hu = np.random.default_rng(0).uniform(-800, 100, (3, 12, 12))
    hu[1, 5:8, 5:8] = -800
    seeds = np.zeros(hu.shape, dtype=bool)
    seeds[1, 6, 6] = True
    strength = seeds.astype(float)
    for _ in range(100):
        for axis in range(3):
            values, paths = np.moveaxis(hu, axis, 0), np.moveaxis(strength, axis, 0)
            links = affinity(values[1:], values[:-1])
            paths[1:] = np.maximum(paths[1:], np.minimum(paths[:-1], links))
            paths[:-1] = np.maximum(paths[:-1], np.minimum(paths[1:], links))

    found = connected(hu, seeds, np.ones_like(seeds))

    assert 9 < found.sum() < 0.75 * hu.size
    np.testing.assert_array_equal(found, strength >= CONNECTED_AT)


def test_c_means_on_the_histogram_satisfies_the_equations_for_the_voxels():
    rng = np.random.default_rng(0)
    greys = np.concatenate([rng.normal(40, 10, 900), rng.normal(150, 25, 300)]).clip(0, 255).astype(int)

    bright = fuzzy_c_means(np.bincount(greys, minlength=256))[greys]

    dark_centre, bright_centre = (np.average(greys, weights=member**2) for member in (1 - bright, bright))
    np.testing.assert_allclose([dark_centre, bright_centre], [40, 150], atol=5)
    np.testing.assert_allclose(bright, 1 / (1 + ((greys - bright_centre) / (greys - dark_centre)) ** 2), atol=1e-3)


def test_the_poisson_depth_of_a_slab_is_the_distance_to_its_faces():
    columns = np.broadcast_to(np.arange(30), (2, 3, 30))
    slab = (columns >= 8) & (columns < 22)

    depth, normal = depth_and_normal(potential(slab, columns >= 0), (columns >= 6) & (columns < 12))

    np.testing.assert_allclose(depth[:6], [-1.5, -0.5, 0.5, 1.5, 2.5, 3.5], atol=0.25)
    np.testing.assert_allclose(normal[2], 1, atol=1e-3)


def test_the_cut_moves_a_misplaced_outline_to_the_edge_in_the_picture():
    lung = np.linalg.norm(np.indices((30, 30, 30)) - 14.5, axis=0) < 9
    hu = np.where(lung, -850, 40) + np.random.default_rng(0).normal(0, 40, lung.shape)
    misplaced = ndimage.shift(lung, (0, 0, 1), order=0)

    assert np.sum(cut(hu, misplaced) != lung) < 0.1 * np.sum(misplaced != lung)
