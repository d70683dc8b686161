"""How well classes were told apart."""

from collections.abc import Sequence
from math import nan, sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import roc_auc_score

from imaging.metrics.agreement import Confusion
from imaging.metrics.overlap import share


def confusion(truth: ArrayLike, called: ArrayLike, classes: int) -> NDArray[np.int64]:
    """The true class by row, and the one called by column."""
    pairs = np.asarray(truth, dtype=np.int64) * classes + np.asarray(called, dtype=np.int64)
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def kappa(counts: NDArray[np.int64]) -> float:
    found = Confusion(counts).kappa
    return nan if found is None else found


def call_measures(diseased: ArrayLike, called: ArrayLike) -> dict[str, float]:
    """Of yes-or-no calls. What would divide by zero is NaN."""
    counts = confusion(diseased, called, 2)
    tn, fp, fn, tp = counts.ravel().tolist()
    return {
        "Accuracy": share(tp + tn, tp + tn + fp + fn),
        "Sensitivity": share(tp, tp + fn),
        "Specificity": share(tn, tn + fp),
        "Precision": share(tp, tp + fp),
        "NPV": share(tn, tn + fn),
        "False positive rate": share(fp, fp + tn),
        "False discovery rate": share(fp, fp + tp),
        "False negative rate": share(fn, fn + tp),
        "F1": share(2 * tp, 2 * tp + fp + fn),
        "MCC": share(tp * tn - fp * fn, sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "Kappa": kappa(counts),
        "Diagnostic odds ratio": share(tp * tn, fp * fn),
    }


def risk_measures(truth: NDArray, probabilities: NDArray, positive: Sequence[int]) -> dict[str, float]:
    """Of the `positive` classes together against the rest, called at a risk of a half. MAE and RMSE are the risk's."""
    diseased, risk = np.isin(truth, positive), probabilities[:, list(positive)].sum(axis=1)
    counts = confusion(truth, probabilities.argmax(axis=1), probabilities.shape[1])
    return {
        "AUC": float(roc_auc_score(diseased, risk)) if 0 < diseased.mean() < 1 else nan,
        **call_measures(diseased, risk >= 0.5),
        "MAE": float(np.abs(risk - diseased).mean()),
        "RMSE": sqrt(((risk - diseased) ** 2).mean()),
        "Accuracy over all classes": share(int(counts.trace()), int(counts.sum())),
        "Kappa over all classes": kappa(counts),
    }
