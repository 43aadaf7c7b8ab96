"""Runs stored by each released format still open, and give what they gave then. Never make these files anew."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from layerwise import load
from layerwise.cli import main

RUNS = sorted(path.parent for path in Path(__file__).with_name("stored").glob("*/*/result.json"))


@pytest.mark.parametrize("stored", RUNS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_run_applies_loads_and_reports(stored, tmp_path):
    run, rows = shutil.copytree(stored, tmp_path / "run"), stored.parent / "rows.csv"
    then = pd.read_csv(run / "applied.csv")
    assert main(["apply", str(run), str(rows), "-o", str(tmp_path / "now.csv")]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "now.csv"), then, atol=1e-4)
    model = load(run)
    codes = model.transform(pd.read_csv(rows)[model.feature_names_in_])
    assert codes == pytest.approx(then.filter(like="code").to_numpy(), abs=1e-4)
    assert main(["report", str(run)]) == 0
