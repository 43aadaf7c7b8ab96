"""Labels, of any text or numbers, as class numbers and back."""

import re
import unicodedata

import numpy as np

from layerwise.common.errors import InputError

MOST_CLASSES = 1000


def spelled_alike(labels: np.ndarray, notes: list[str], symbols: bool = True) -> np.ndarray:
    """Give labels that differ only in letter case, padding or Unicode form their commonest spelling.

    In `symbols` of one or two letters, such as the genotypes Aa and aa, case may be all that tells two classes apart.
    """
    import pandas as pd

    if (absent := pd.isna(labels)).any():
        raise InputError(f"Row {absent.argmax() + 1} has no label, only {labels[absent][0]}. Fill it in, or remove it.")
    if labels.dtype.kind not in "OU":
        return labels
    classes: dict[str, list[str]] = {}
    for label in pd.Series(labels).value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        if isinstance(label, str):
            classes.setdefault(_plain(label).casefold(), []).append(label)
    for name, spellings in classes.items():
        listed = ", ".join(map(repr, spellings))
        if symbols and len(name) <= 2 and len(set(map(_plain, spellings))) > 1:
            raise InputError(
                f"The labels {listed} differ only in letter case. "
                "Spell them alike if they are one class, or else give them names that differ in more."
            )
        if len(spellings) > 1:
            notes.append(f"{listed} are taken to be one, {spellings[0]!r}.")
            labels = np.where(np.isin(labels, spellings), spellings[0], labels).astype(labels.dtype)
    return labels


def _plain(label: str) -> str:
    """Without padding, the stop of "ctrl." or the decimals of "1.0"."""
    return re.sub(r"(?<=\w)\.0*$", "", " ".join(unicodedata.normalize("NFKC", label).split()))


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
