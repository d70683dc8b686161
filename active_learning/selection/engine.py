"""All that one iteration learns about errors and findings, and its file."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.lexicon import LESION_MEASURES, Concept, Lexicon
from active_learning.concepts.observer import Observer, Rows
from active_learning.concepts.svm import Features, Svm
from active_learning.network.tree import Tree
from active_learning.selection.error_data import LesionData, TileData
from active_learning.selection.error_model import ErrorDataset, ErrorModel, Trial
from active_learning.selection.fusion import Fusion

Arrays = dict[str, NDArray]

# Its name in the file.
ERROR_MODEL = "judge"


@dataclass(frozen=True, eq=False)
class Answered:
    """A lesion about which a reader has answered something."""

    patient: int
    features: Features
    answers: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Engine:
    """Either part is None while there is too little to learn it from."""

    error_model: ErrorModel | None
    findings: Observer | None

    @classmethod
    def learn(
        cls,
        lexicon: Lexicon,
        tiles: Sequence[tuple[int, TileData]],
        lesions: Sequence[tuple[int, LesionData]],
        answered: Sequence[Answered] = (),
    ) -> Self:
        """The data come with their patient's number."""
        dataset = ErrorDataset.of(lexicon.tile, tiles)
        return cls(ErrorModel.learn(dataset) if dataset else None, learn_findings(lexicon.lesion, lesions, answered))

    def write(self, file: IO[bytes]) -> None:
        """An .npz of plain arrays, one of which is JSON that names the others."""
        arrays: Arrays = {}
        about = {"findings": self.findings and _pack_observer(self.findings, "findings", arrays), ERROR_MODEL: None}
        if error_model := self.error_model:
            about[ERROR_MODEL] = {
                "observer": _pack_observer(error_model.observer, ERROR_MODEL, arrays),
                "fusion": _pack(error_model.fusion, "fusion", arrays),
                "with_network": error_model.with_network,
                "trial": asdict(error_model.trial),
                "calibration": error_model.calibration,
            }
        np.savez(file, allow_pickle=False, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = dict(np.load(io.BytesIO(data)))
        about = json.loads(arrays["about"].tobytes())
        if error_model := about[ERROR_MODEL]:
            observer, fusion = (
                _unpack_observer(error_model["observer"], arrays),
                Fusion(**_unpack(error_model["fusion"], arrays)),
            )
            error_model = ErrorModel(
                observer, fusion, error_model["with_network"], Trial(**error_model["trial"]), error_model["calibration"]
            )
        return cls(error_model, about["findings"] and _unpack_observer(about["findings"], arrays))


def learn_findings(
    concepts: Sequence[Concept], samples: Sequence[tuple[int, LesionData]], answered: Sequence[Answered] = ()
) -> Observer | None:
    """From lesions measured on confirmed masks, and lesions of which readers have answered a part."""
    parts = [
        (each.features, [c.measured(each.measures, LESION_MEASURES) for c in concepts], [patient] * len(each.features))
        for patient, each in samples
    ] + [(each.features[None], [[c.answered(each.answers)] for c in concepts], [each.patient]) for each in answered]
    if not parts:
        return None
    features, states, patients = zip(*parts, strict=True)
    observer, _ = Observer.learn(concepts, Rows(np.vstack(features), np.hstack(states).T, np.hstack(patients)))
    return observer if observer.svms else None


def _pack(holder: Svm | Fusion, prefix: str, arrays: Arrays) -> dict[str, str]:
    names = {field: f"{prefix}.{field}" for field in vars(holder)}
    arrays.update({name: getattr(holder, field) for field, name in names.items()})
    return names


def _unpack(names: Mapping[str, str], arrays: Arrays) -> Arrays:
    return {field: arrays[name] for field, name in names.items()}


def _pack_observer(observer: Observer, prefix: str, arrays: Arrays) -> dict[str, Any]:
    return {
        "concepts": [asdict(concept) for concept in observer.concepts],
        "svms": {name: _pack(svm, f"{prefix}.{name}", arrays) for name, svm in observer.svms.items()},
        "tree": observer.tree.to_json(),
        "bics": observer.bics,
        "rows": observer.rows,
    }


def _unpack_observer(about: Mapping[str, Any], arrays: Arrays) -> Observer:
    svms = {name: Svm(**_unpack(names, arrays)) for name, names in about["svms"].items()}
    concepts = [Concept(**concept) for concept in about["concepts"]]
    return Observer(concepts, svms, Tree.from_json(about["tree"]), about["bics"], about["rows"])
