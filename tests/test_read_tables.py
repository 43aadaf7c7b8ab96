import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers import delimited
from layerwise.data.source import Source

PLAIN = "id,kind,a,b\n007,None,1.5,-2\n012,NA,0.25,3000\n"
SEMICOLONS = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture
def write(tmp_path):
    def write(text, name="rows.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def assert_plain(table):
    assert table.features == ["a", "b"]
    assert table.ids.tolist() == ["007", "012"]
    assert table.labels.tolist() == ["None", "NA"]
    assert table.values.dtype == np.float32
    assert table.values.tolist() == [[1.5, -2], [0.25, 3000]]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS.replace("3000", "3.000,0"),
        "\ufeff" + PLAIN,
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "  "),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", "\n\n,,,\n  \n"),
        PLAIN.replace("-2", "−2").replace("3000", "3 000"),
        PLAIN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
        "Cells, counted in May\n\n" + PLAIN,
        "Cells,,,\nby,Lab 3,2024,\n" + PLAIN,
        "".join(f",{line}\n" for line in PLAIN.splitlines()),
        PLAIN.replace("id,", ","),
        PLAIN.replace("id,", ""),
        PLAIN.replace("id,", "code,"),
    ],
)
def test_a_table_reads_the_same_however_it_is_written(write, text):
    assert_plain(File(path=write(text), label=" KIND").load().train)


@pytest.mark.parametrize("library, suffix", [(gzip, "gz"), (bz2, "bz2"), (lzma, "xz")])
def test_compressed(tmp_path, library, suffix):
    path = tmp_path / f"rows.csv.{suffix}"
    path.write_bytes(library.compress(PLAIN.encode()))
    assert_plain(File(path=path, label="kind").load().train)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="damaged"):
        File(path=path, label="kind").load()


def test_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "rows.zip", "w") as archive:
        archive.writestr("rows.csv", PLAIN)
    assert_plain(File(path=tmp_path / "rows.zip", label="kind").load().train)


def test_excel(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Cells")
    for row in ["Title"], [], ["id", "kind", "a", "b"], ["007", "None", 1.5, -2], [], ["012", "NA", 0.25, "3000"]:
        sheet.append(row)
    workbook.save(path := tmp_path / "rows.xlsx")
    dataset = File(path=path, label="kind").load()
    assert_plain(dataset.train)
    assert "'Cells' is read" in " ".join(dataset.notes)
    with pytest.raises(InputError, match="Did you mean 'Cells'"):
        File(path=path, sheet="cell").load()
    sheet["D6"] = "low"
    workbook.save(path)
    with pytest.raises(InputError, match="row 6, column 'b': 'low' is not a number"):
        File(path=path, label="kind", sheet="cells").load()


def test_parquet(tmp_path):
    frame = pd.DataFrame({"kind": pd.Categorical(["None", "NA"]), "a": [1.5, 0.25], "b": [-2, 3000]}, ["007", "012"])
    frame.to_parquet(path := tmp_path / "rows.parquet")
    assert_plain(File(path=path, label="kind").load().train)
    frame.assign(a=[1.5, np.inf]).to_parquet(path)
    with pytest.raises(InputError, match="row 2, column 'a': inf is beyond"):
        File(path=path, label="kind").load()


@pytest.mark.parametrize("seed", range(12))
def test_what_pandas_writes_is_read_back_across_blocks(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "_CHUNK", 300)
    random = np.random.default_rng(seed)
    values = (random.normal(size=(60, 1 + seed)) * 10.0 ** random.integers(-30, 30, 1 + seed)).astype(np.float32)
    labels = random.choice(["a,b", 'say "x"', "two\nlines", "=1+1", "Größe", "01", "null"], 60)
    frame = pd.DataFrame(values).add_prefix("f").assign(kind=labels)
    separator, decimal = [(",", "."), (";", ","), ("\t", ","), (";", ".")][seed % 4]
    frame.to_csv(tmp_path / "rows.csv", sep=separator, decimal=decimal, index=seed % 3 == 0)
    table = File(path=tmp_path / "rows.csv", label="kind").load().train
    np.testing.assert_array_equal(table.values, values)
    np.testing.assert_array_equal(table.labels, labels)


@pytest.mark.parametrize(
    "last_row, message",
    [
        ("013,NA,1,<5", r"row 7, column 'b': '<5' is not a number.*data\.drop"),
        ("013,NA,1e39,1", r"row 7, column 'a': 1e\+39 is beyond"),
        ("013,NA,-inf,1", r"row 7, column 'a': -inf is beyond"),
        ('013,NA,"1,234",1', r"row 7, column 'a': the decimal mark.*data\.decimal"),
        ("013,,1,1", r"row 7, column 'kind': nothing is given"),
        ('013,NA,1,"2\n014,NA,3,4', r"row 7: a quotation mark is not closed"),
        ("013,NA,1", r"row 7: the table has 4 columns, but this row has 3"),
        ("013,NA,1,5,1", r"row 7: the table has 4 columns, but this row has 5"),
    ],
)
def test_a_bad_cell_is_located_as_the_user_sees_it(write, last_row, message):
    with pytest.raises(InputError, match=rf"rows\.csv, {message}"):
        File(path=write(f"Title\n\n{PLAIN}\n{last_row}\n"), label="kind").load()


@pytest.mark.parametrize(
    "text, options, message",
    [
        (PLAIN, {"label": "knid"}, "data.label: .* no column 'knid'. Did you mean 'kind'"),
        (PLAIN, {"label": "kind", "drop": ["z"]}, "data.drop: .* no column 'z'"),
        (PLAIN, {"label": "kind", "drop": ["a", "b"]}, "no columns left"),
        (PLAIN, {"label": "kind", "log": True}, "row 2, column 'b': -2 is negative"),
        (PLAIN, {"label": "kind", "image_shape": (2, 2)}, "needs 4 features, but there are 2"),
        ("a,b\n1,<0.5\n2,<0.5\n", {}, "row 2, column 'b': '<0.5' is not a number"),
        (PLAIN, {"layer": "raw"}, "data.layer does not apply"),
        (PLAIN, {"outcome": "kind"}, "row 2, column 'kind': nothing is given"),
        ("a,a,b\n1,2,3\n", {}, "more than one column 'a'"),
        ("5.1,3.5,x\n4.9,3,y\n", {}, r"data\.header_row=0"),
        ("a,b\n", {}, "data below it"),
        ("", {}, "no rows"),
    ],
)
def test_refusals(write, text, options, message):
    with pytest.raises(InputError, match=message):
        File(path=write(text), **options).load()


def test_options_settle_what_is_ambiguous(write):
    table = File(path=write("5.5,3.5,x\n4.5,3,y\n"), header_row=0, label="x2").load().train
    assert (table.features, table.values.tolist()) == (["x0", "x1"], [[5.5, 3.5], [4.5, 3]])

    path = write("a;b\n1,250;2\n3;4\n")
    dataset = File(path=path).load()
    assert dataset.train.values[0, 0] == 1.25 and "data.decimal=point" in dataset.notes[0]
    assert File(path=path, decimal="point").load().train.values[0, 0] == 1250

    path = write("kind,a\nGröße,1\n", encoding="cp1252")
    with pytest.raises(InputError, match=r"data\.encoding"):
        File(path=path, label="kind").load()
    assert File(path=path, label="kind", encoding="cp1252").load().train.labels.tolist() == ["Größe"]


@pytest.mark.parametrize(
    "name, position, entries",
    [
        ("Unnamed: 0", 0, [5, 3, 90, 12, 7, 44, 2, 61, 30, 8]),
        ("Sample ID", 1, [5, 3, 90, 12, 7, 44, 2, 61, 30, 8]),
        ("patientId", 2, [5, 3, 90, 12, 7, 44, 2, 61, 30, 8]),
        ("n", 2, [4, 2, 9, 1, 10, 3, 8, 5, 7, 6]),
        ("X", 0, [2, 3, 5, 8, 13, 21, 34, 55, 89, 144]),
    ],
)
def test_identifiers_become_ids_unless_asked_for(write, name, position, entries):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 2)), columns=["lipid", "ID1"])
    frame.insert(position, name, entries)
    path = write(frame.to_csv(index=False))
    dataset = File(path=path).load()
    assert dataset.train.features == ["lipid", "ID1"]
    assert dataset.train.ids.tolist() == list(map(str, entries))
    assert repr(name) in dataset.notes[0]
    assert File(path=path, columns=["*", name]).load().train.features == list(frame)


@pytest.mark.parametrize(("first", "hint"), [("7", " ('data.columns=[*,Cell ID]' keeps it as one)"), ("C7", "")])
def test_only_numeric_ids_are_offered_as_a_feature(write, first, hint):
    (note,) = File(path=write(f"Cell ID,a\n{first},0.5\n{first}1,1.5\n")).load().notes
    assert note == f"Column 'Cell ID' looks like ids and is not a feature{hint}."


def test_repeated_subjects_suggest_groups(write):
    path = write("subject,a\n01,0.5\n01,1.5\n02,2.5\n")
    dataset = File(path=path).load()
    assert dataset.train.features == ["a"] and "data.group" in dataset.notes[0]
    assert File(path=path, group="subject").load().train.groups.tolist() == ["01", "01", "02"]


def test_choosing_columns(write):
    source = File(
        path=write("CD4,remark,CD8,CD19,age\n1,fine,3,0,50\n7,,15,0,60\n"), columns="cd*", drop="CD19", log=True
    )
    table = source.load().train
    assert table.features == ["CD4", "CD8"]
    assert table.values.tolist() == [[1, 3], [7, 15]]  # the model takes the logarithm


def test_missing_values_are_dropped_on_request_with_a_note(write):
    path, test = (
        write("id,kind,a,b,c\np,x,1,,1\nq,y,2,3,1\n"),
        write("id,kind,a,b,c\nr,x,1,2,\ns,,1,2,3\nt,y,4,5,6\n", "t.csv"),
    )
    rows = File(path=path, test_path=test, label="kind", missing="drop_rows").load()
    assert (rows.train.ids.tolist(), rows.test.ids.tolist()) == (["q"], ["t"])
    assert "2 of the 3 samples of t.csv (data.missing=drop_rows): 'r', 's'" in rows.notes[-1]
    columns = File(path=path, test_path=test, drop="kind", missing="drop_columns").load()
    assert columns.train.features == columns.test.features == ["a"]
    assert "'b', 'c'" in columns.notes[-1]


def test_test_rows_are_matched_by_name_and_share_no_group(write):
    test = write("B;id;a;kind\n-2;007;1,5;None\n3000;012;0,25;NA\n", "test.csv")
    assert_plain(File(path=write(PLAIN), test_path=test, label="kind").load().test)
    with pytest.raises(InputError, match=r"share 2 groups of data\.group"):
        File(path=write(PLAIN), test_path=test, label="kind", group="id").load()


def test_new_rows_need_only_the_features(write, tmp_path):
    gone = tmp_path / "gone"
    source = File(path=gone, label="kind", samples=gone, gmt=gone, pathway="p", log=True, missing="drop_rows")
    source = File(**source.model_dump(mode="json"))
    table = source.load_new(write("id,b,remark,A\n01,1,fine,3\n02,0,,7\n"), ["a", "b"])
    assert table.ids.tolist() == ["01", "02"]
    assert table.values.tolist() == [[3, 1], [7, 0]]
    gaps = source.load_new(write("c,b\n1,2\n3,\n"), ["a", "b"]).values
    np.testing.assert_array_equal(gaps, [[np.nan, 2], [np.nan, np.nan]])
    with pytest.raises(InputError, match="lacks 2 features of the training rows: 'a', 'b'"):
        source.load_new(write("c,d\n1,2\n"), ["a", "b"])
    with pytest.raises(InputError, match="There is no file"):
        source.fingerprint()


@pytest.mark.parametrize(
    "text", ["1,2\n3,4\n", "p,q\n1,2\n3,4\n", ",0,1\n0,1,2\n1,3,4\n", "label,p,q\n9,1,2\n9,3,4\n", "x1,x0\n2,1\n4,3\n"]
)
def test_unnamed_features_are_matched_by_position(write, text):
    assert File(path="gone").load_new(write(text), ["x0", "x1"]).values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("text", ["9,1,2\n9,3,4\n", "p,q,r\n1,2,3\n"])
def test_positions_are_not_guessed(write, text):
    with pytest.raises(InputError, match="the model takes 2"):
        File(path="gone").load_new(write(text), ["x0", "x1"])


def test_data_too_large_for_memory_is_refused_before_it_is_hashed(write, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10_000))
    with pytest.raises(InputError, match=r"holds about 16\.0 kB"):
        File(path=write("a,b\n" + "1.5,x\n" * 2000)).fingerprint()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"path": None}, "needs data.path"),
        ({"pathway": "p"}, "go together"),
        ({"label": "a", "group": "a"}, "same column"),
        ({"label": "a", "outcome": "b"}, "not both"),
        ({"encoding": "klingon"}, "not an encoding"),
        ({"test_path": "rows.csv"}, "same file"),
    ],
)
def test_impossible_options(options, message):
    with pytest.raises(ValueError, match=message):
        File(**{"path": "rows.csv"} | options)


def test_the_yaml_lists_every_option():
    options = yaml.safe_load((Path(__file__).parents[1] / "conf/data/file.yaml").read_text())
    assert set(options) | set(Source.model_fields) == set(File.model_fields)
    assert File(**options | {"path": "rows"}).name == "file"


def test_options_import_no_numerical_library():
    code = "import sys, layerwise.data.file; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
