"""How much may come in at once. Each limit is well above what a hospital exports."""

from math import prod

from imaging.errors import InputError

GB = 10**9

MAX_FILES = 1_000_000
MAX_VOXELS = 2**30
MAX_VOLUME_BYTES = 4 * MAX_VOXELS
MAX_SIDE = 10_000
MAX_ARCHIVE_DEPTH = 3
MAX_EXPANDED_BYTES = 200 * GB
# Scans shrink about fourfold in an archive. Masks shrink far more, which the allowance is for.
MAX_EXPANSION = 100
EXPANSION_ALLOWANCE_BYTES = 2 * GB
# Deflate cannot do better than this, so a file that claims more is cut short or lying.
BEST_DEFLATE_RATIO = 1032
MAX_VOLUMES = 500
MAX_SEGMENTS = 1000
MAX_TABLE_BYTES = 50_000_000


def require_plausible(shape: tuple[int, ...]) -> None:
    """Refuse a size on the header's word, before any memory is set aside for it."""
    size = " x ".join(map(str, shape))
    if min(shape) < 1:
        raise InputError(f"Its header gives an empty size, {size}.")
    if max(shape) > MAX_SIDE or prod(shape) > MAX_VOXELS:
        raise InputError(
            f"Its header claims {size} voxels; the limit is {MAX_SIDE:,} along a side and {MAX_VOXELS:,} in all."
        )
