"""A model on its way to another installation: a zip of its safetensors file and a JSON description."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

from imaging.errors import InputError
from imaging.layers import Layer

FORMAT_VERSION = 1
WEIGHTS, DESCRIPTION = "model.safetensors", "model.json"
MAX_BYTES = 256 * 2**20
TOO_LARGE = f"A model may take up to {MAX_BYTES // 2**20} MB, and this is larger."


@dataclass(frozen=True)
class Bundle:
    """`scans` are the checksums of those it learned from, of which the `unlabelled` gave it no truth.

    `about` holds its settings and scores, for people to read.
    """

    layer: Layer
    scans: list[str]
    about: dict[str, Any]
    weights: bytes
    unlabelled: list[str] = field(default_factory=list)

    def write(self, file: IO[bytes]) -> None:
        description = {"format": FORMAT_VERSION, "layer": self.layer.to_json(), "scans": self.scans}
        description |= {"unlabelled": self.unlabelled, "about": self.about}
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(WEIGHTS, self.weights)
            archive.writestr(DESCRIPTION, json.dumps(description, indent=2))

    @classmethod
    def read(cls, file: Path | IO[bytes]) -> Self:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(archive.getinfo(name).file_size for name in (WEIGHTS, DESCRIPTION)) > MAX_BYTES:
                    raise InputError(TOO_LARGE)
                found = json.loads(archive.read(DESCRIPTION))
                if found["format"] != FORMAT_VERSION:
                    raise InputError("The model was exported by a newer ContourLoop. Upgrade this one first.")
                scans = [str(checksum) for checksum in found["scans"]]
                unlabelled = [str(checksum) for checksum in found.get("unlabelled", ())]
                layer = Layer.from_json(found["layer"])
                return cls(layer, scans, dict(found["about"]), archive.read(WEIGHTS), unlabelled)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"This is not an exported model, which is a zip of {WEIGHTS} and {DESCRIPTION}."
            ) from error
