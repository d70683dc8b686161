"""The state of an unfinished training, from which it can go on."""

import io
import json
import zipfile
from dataclasses import dataclass, replace
from typing import Self

from models_zoo.networks.layer_model import LayerModel


@dataclass(frozen=True)
class Checkpoint:
    """After `done` of the budget. By layer: the `finished` models, the one `in_training`, and its `best` so far.

    The optimisers' momentum is left out, since it is built up again within a few dozen steps.
    """

    done: float
    finished: dict[str, LayerModel]
    in_training: dict[str, LayerModel]
    best: dict[str, LayerModel]

    def to_bytes(self) -> bytes:
        """A zip of model files. Unlike those, it names the scans that were read."""
        groups = (self.finished, self.in_training, self.best)
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            records = [{name: model.record for name, model in group.items()} for group in groups]
            archive.writestr("state.json", json.dumps({"done": self.done, "records": records}))
            for number, group in enumerate(groups):
                for name, model in group.items():
                    archive.writestr(f"{number}-{name}.safetensors", model.to_bytes())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        archive = zipfile.ZipFile(io.BytesIO(data))
        state = json.loads(archive.read("state.json"))
        groups = [
            {
                name: replace(LayerModel.from_bytes(archive.read(f"{number}-{name}.safetensors")), record=record)
                for name, record in records.items()
            }
            for number, records in enumerate(state["records"])
        ]
        return cls(state["done"], *groups)
