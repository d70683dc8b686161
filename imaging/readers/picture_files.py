"""Decoding PNG and JPEG files."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from imaging.errors import InputError
from imaging.readers import limits
from imaging.readers.found import SourceFile
from imaging.readers.isolation import isolated, shares

MAX_MASK_COLOURS = 16

# Otherwise every forked child would import the decoders anew.
Image.preinit()


@dataclass(frozen=True)
class Picture:
    """A file that has been decoded once in isolation, and so is safe to decode here. `thumbnail` has unit length."""

    file: SourceFile
    shape: tuple[int, int]
    is_mask: bool
    thumbnail: list[float]

    def image(self) -> Image.Image:
        return _open(self.file)

    def grey(self) -> NDArray[Any]:
        return _grey(self.image())


def try_pictures(files: list[SourceFile]) -> list[Picture | str]:
    """Each file as a picture, or what is wrong with it."""
    try:
        answers = isolated([partial(_facts, files[share.start : share.stop]) for share in shares(len(files))])
    except InputError as error:
        # A decoder crashed, and only halving the batch finds the file to blame.
        half = len(files) // 2
        return try_pictures(files[:half]) + try_pictures(files[half:]) if half else [str(error)]
    return [
        facts if isinstance(facts, str) else Picture(file, tuple(facts[0]), *facts[1:])
        for file, facts in zip(files, (facts for answer in answers for facts in answer), strict=True)
    ]


def _facts(files: list[SourceFile]) -> list[Any]:
    answers: list[Any] = []
    for file in files:
        try:
            image = _open(file)
        except InputError as error:
            answers.append(str(error))
            continue
        grey = _grey(image)
        thumbnail = np.array(Image.fromarray(grey.astype(np.float32)).resize((16, 16), Image.Resampling.BOX)).ravel()
        thumbnail -= thumbnail.mean()
        is_mask = np.count_nonzero(np.bincount(grey.ravel())) <= MAX_MASK_COLOURS
        answers.append([grey.shape, bool(is_mask), (thumbnail / (np.linalg.norm(thumbnail) or 1)).tolist()])
    return answers


def _open(file: SourceFile) -> Image.Image:
    try:
        with Image.open(file.path, formats=("PNG", "JPEG")) as image:
            limits.require_plausible(image.size)
            image.load()
            return ImageOps.exif_transpose(image) if ExifTags.Base.Orientation in image.getexif() else image
    except Image.DecompressionBombError as error:
        raise InputError(f"Its header claims more than {limits.MAX_SIDE:,} pixels along a side.") from error
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError("The picture is damaged or cut short.") from error


def _grey(image: Image.Image) -> NDArray[Any]:
    return np.asarray(image if image.mode.startswith("I") else image.convert("L"))
