import gzip

import pytest

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers import delimited

GENES = "gene,01,02,03\nCD4,1,2,3\nLCK,4,5,6\nACTB,7,8,9\n"
SHEET = "age,sample,kind\n50,03,T\n60,01,None\n70,04,B\n80,02,B\n"
SERIES = """!Series_title\t"A "good" study"

!Sample_title\t"first"\t"second"
!Sample_characteristics_ch1\t"diagnosis: None"\t"sex: F"
!Sample_characteristics_ch1\t"sex: M"\t"diagnosis: stage: 2"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"
"CD4"\t1\t2
"LCK"\t3\t4
!series_matrix_table_end
"""


@pytest.fixture
def study(tmp_path):
    def study(genes=GENES, sheet=SHEET, **options):
        (tmp_path / "genes.csv").write_text(genes)
        (tmp_path / "sheet.csv").write_text(sheet)
        return File(path=tmp_path / "genes.csv", samples=tmp_path / "sheet.csv", label="kind", **options)

    return study


@pytest.mark.parametrize("genes", [GENES, "sample,CD4,LCK,ACTB\n01,1,4,7\n02,2,5,8\n03,3,6,9\n"])
def test_the_sample_sheet_tells_the_orientation(study, genes):
    source = study(genes)
    dataset = source.load()
    assert dataset.train.features == ["CD4", "LCK", "ACTB"]
    assert dataset.train.values.tolist() == [[1, 4, 7], [2, 5, 8], [3, 6, 9]]
    assert (dataset.train.ids.tolist(), dataset.train.labels.tolist()) == (["01", "02", "03"], ["None", "B", "T"])
    assert "1 row of sheet.csv had no sample" in dataset.notes[-1]
    source.samples.unlink()
    assert source.load_new(source.path, ["ACTB", "CD4"]).values.tolist() == [[7, 1], [8, 2], [9, 3]]


@pytest.mark.parametrize(
    "genes, sheet, message",
    [
        (GENES.replace("5", "x"), SHEET, "row 3, column '02': 'x' is not a number"),
        (GENES.replace("8", "inf"), SHEET, "row 4, column '02': inf is beyond"),
        (GENES, SHEET.replace("02,B", "02,"), "sheet.csv, sample '02', column 'kind': nothing is given"),
        (GENES, SHEET.replace("04", "01"), "lists '01' more than once"),
        (GENES, SHEET.replace(",0", ",S"), "holds the samples' ids"),
        ("gene,01,02\n01,1,2\n02,3,4\n", SHEET, "fit both the rows and the columns"),
    ],
)
def test_refusals(study, genes, sheet, message):
    with pytest.raises(InputError, match=message):
        study(genes, sheet).load()


def test_labels_in_a_row_descriptions_and_repeated_genes(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK", 30)
    (tmp_path / "genes.csv").write_text("gene,about,s1,s2\nA,a kinase,1,2\nB,other,3,4\nkind,,T,B\nA,again,5,6\n")
    table = File(path=tmp_path / "genes.csv", transpose=True, label="kind", drop=["about", "B"]).load().train
    assert (table.features, table.values.tolist(), table.labels.tolist()) == (
        ["A", "A#2"],
        [[1, 5], [2, 6]],
        ["T", "B"],
    )


def test_pathway(study, tmp_path):
    (gmt := tmp_path / "sets.gmt").write_text("TCR signaling\tR-1\tLCK\tCD4\tZAP70\nOther\tR-2\tTP53\n")
    for name in "tcr signaling", "R-1":
        dataset = study(gmt=gmt, pathway=name).load()
        assert dataset.train.features == ["CD4", "LCK"]
        assert "2 of the 3 genes" in " ".join(dataset.notes)
    with pytest.raises(InputError, match="Did you mean 'TCR signaling'"):
        study(gmt=gmt, pathway="TCR signalling").load()
    with pytest.raises(InputError, match="same kind of gene id"):
        study(gmt=gmt, pathway="Other").load()


def test_geo_series_matrix(tmp_path):
    (path := tmp_path / "GSE1_series_matrix.txt.gz").write_bytes(gzip.compress(SERIES.encode()))
    table = File(path=path, label="diagnosis", group="title").load().train
    assert (table.features, table.values.tolist()) == (["CD4", "LCK"], [[1, 3], [2, 4]])
    assert table.ids.tolist() == ["GSM1", "GSM2"]
    assert (table.labels.tolist(), table.groups.tolist()) == (["None", "stage: 2"], ["first", "second"])


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("\t4", "\thigh", "row 9, column 'GSM2': 'high' is not a number"),
        ("!series_matrix_table_end\n", "", "ends in the middle"),
        ('"CD4"\t1\t2\n"LCK"\t3\t4\n', "", "no table of values"),
    ],
)
def test_bad_series_matrices(tmp_path, old, new, message):
    (tmp_path / "series.txt").write_text(SERIES.replace(old, new))
    with pytest.raises(InputError, match=message):
        File(path=tmp_path / "series.txt").load()
