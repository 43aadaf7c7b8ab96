"""Labels, of any text or numbers, as class numbers and back."""

import numpy as np

from layerwise.common.errors import InputError

MOST_CLASSES = 1000


def classes_of(labels: np.ndarray | None) -> np.ndarray:
    if labels is None:
        raise InputError(
            "Centroids and classification need labels: name their column with data.label, or use target=input."
        )
    classes = np.unique(labels)
    if len(classes) == 1:
        raise InputError(
            f"Every row has the label '{classes[0]}', and 1 class cannot be separated: "
            "choose other labels, or train an autoencoder (target=input)."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The labels have {len(classes):,} different values, and the limit is {MOST_CLASSES:,} classes. "
            "If they are ids or measurements, choose other labels."
        )
    return classes


def class_numbers(labels: np.ndarray | None, classes: np.ndarray) -> np.ndarray:
    if labels is None:
        raise InputError("The test rows have no labels, so a supervised run cannot be scored on them.")
    numbers = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if (unknown := classes[numbers] != labels).any():
        label = labels[unknown][0]
        raise InputError(f"The class '{label}' has no training rows: add some, or set ignore_classes=\"['{label}']\".")
    return numbers
