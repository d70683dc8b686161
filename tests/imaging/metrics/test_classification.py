from math import isnan

import numpy as np
import pytest
from sklearn import metrics

from imaging.metrics.classification import call_measures, risk_measures


def test_the_measures_of_a_table_worked_by_hand():
    truth, called = [1] * 4 + [0] * 6, [1, 1, 1, 0, 1, 1, 0, 0, 0, 0]

    assert call_measures(truth, called) == pytest.approx(
        {
            "Accuracy": 0.7,
            "Sensitivity": 3 / 4,
            "Specificity": 4 / 6,
            "Precision": 3 / 5,
            "NPV": 4 / 5,
            "False positive rate": 2 / 6,
            "False discovery rate": 2 / 5,
            "False negative rate": 1 / 4,
            "F1": 6 / 9,
            "MCC": metrics.matthews_corrcoef(truth, called),
            "Kappa": 0.4,
            "Diagnostic odds ratio": 6,
        }
    )


def test_risk_adds_up_the_positive_classes():
    found = risk_measures(np.array([0, 1, 2]), np.array([[0.3, 0.3, 0.4], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]), [0, 1])

    assert (found["AUC"], found["Accuracy"]) == (1, 1)
    assert (found["MAE"], found["Accuracy over all classes"]) == pytest.approx((0.7 / 3, 2 / 3))
    assert isnan(found["Diagnostic odds ratio"])
