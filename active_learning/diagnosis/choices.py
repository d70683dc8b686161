"""The features and learners on offer, with their titles. The web process reads this, so it imports nothing heavy."""

from dataclasses import dataclass
from typing import Self

from imaging.errors import InputError

NETWORKS = {
    "resnet18": "ResNet-18",
    "mobilenet": "MobileNet V4",
    "resnet50": "ResNet-50",
    "resnet101": "ResNet-101",
    "vgg19": "VGG19",
    "inception_v3": "InceptionV3",
    "alexnet": "AlexNet",
    "googlenet": "GoogLeNet",
    "squeezenet": "SqueezeNet",
}
TEXTURES = {
    "ltrp_var": "LTrP-VAR, compact",
    "transitional": "LTrP, transitional",
    "transitional_var": "LTrP-VAR, transitional",
    "tetra": "LTrP, tetra",
    "tetra_var": "LTrP-VAR, tetra",
    **{
        title.lower(): title
        for title in "GDP GDP2 GLTP IWBC LAP LBP LDiP LDiPv LDN LDTP LFD LGIP LGP LMP LPQ LTeP MBC".split()  # noqa: SIM905
    },
    "fargs": "FARGS, 12 of 52",
    "bispectrum": "Radon bispectrum",
}
PIXELS, BORDER = "pixels", "border"
FEATURES = NETWORKS | TEXTURES | {PIXELS: "Pixels", BORDER: "Border only (control)"}
FEATURE_LEARNERS = {
    "svm": "RBF-SVM",
    "knn": "k-NN",
    "forest": "Random forest",
    "bayes": "Naive Bayes",
    "perceptron": "Shallow perceptron",
    "deep_perceptron": "Deep perceptron",
}
CNNS = {"cnn": "CNN", "icnn": "iCNN"}
LEARNERS = FEATURE_LEARNERS | CNNS


@dataclass(frozen=True)
class ClassifierRecipe:
    features: str
    learner: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """`FEATURES:LEARNER`, `FEATURES` for an SVM, or `cnn` or `icnn`."""
        if text in CNNS:
            return cls(PIXELS, text)
        features, _, learner = text.partition(":")
        if features not in NETWORKS | TEXTURES or (learner and learner not in FEATURE_LEARNERS):
            raise InputError(
                f"There is no classifier {text!r}. Give cnn, icnn or FEATURES:LEARNER, the features being one of "
                f"{', '.join(NETWORKS | TEXTURES)} and the learner one of {', '.join(FEATURE_LEARNERS)}."
            )
        return cls(features, learner or "svm")

    def __str__(self) -> str:
        return self.learner if self.learner in CNNS else f"{self.features}:{self.learner}"

    @property
    def title(self) -> str:
        return CNNS.get(self.learner) or f"{FEATURES[self.features]} + {LEARNERS[self.learner]}"


CONTROL = ClassifierRecipe(BORDER, "svm")
LEAGUE = [ClassifierRecipe(name, "svm") for name in TEXTURES]
DEFAULTS = ["resnet18:svm", "ltrp_var:svm"]
