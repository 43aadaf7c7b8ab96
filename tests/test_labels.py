import numpy as np
import pandas as pd
import pytest

from layerwise.common.errors import InputError
from layerwise.data.labels import spelled_alike


@pytest.mark.parametrize("dtype", [str, object])
def test_spellings_of_one_class_become_the_commonest(dtype):
    labels, notes = np.array(["ROSÉ", "rosé", "rose\u0301", "rosé", " rosé", "B", "B "], dtype), []
    assert spelled_alike(labels, notes).tolist() == ["rosé"] * 5 + ["B"] * 2
    assert len(notes) == 2 and labels[0] == "ROSÉ"


def test_symbols_that_differ_in_case_are_ambiguous():
    with pytest.raises(InputError, match="'Aa', 'aa' differ only in letter case"):
        spelled_alike(np.array(["Aa", "aa"]), [])
    assert spelled_alike(np.array(["S1", "s1"]), [], symbols=False).tolist() == ["S1", "S1"]


@pytest.mark.parametrize("absent", [pd.NA, None, np.nan])
def test_an_absent_label_is_refused(absent):
    with pytest.raises(InputError, match="Row 2 has no label"):
        spelled_alike(np.array(["a", absent], object), [])


def test_numbers_stay_numbers():
    assert spelled_alike(np.array([2, 1], object), []).tolist() == [2, 1]
