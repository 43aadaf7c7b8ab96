"""Files in the shapes that laboratories' programs give them."""

import numpy as np
import pandas as pd
import pytest

from layerwise.common.errors import InputError
from layerwise.data.file import File

RANDOM = np.random.default_rng(0)
SAMPLES = ["wt-1", "wt-2", "wt-3", "ko-1", "ko-2", "ko-3"]
GENES = [f"Abc{number}" for number in range(24)]
COUNTS = pd.DataFrame(RANDOM.poisson(RANDOM.lognormal(5, 1.5, (24, 1)), (24, 6)), GENES, SAMPLES)
TESTS = pd.DataFrame(RANDOM.random((24, 4)), GENES, ["baseMean", "log2FoldChange", "pvalue", "padj"])
STRAINS = ["wt"] * 3 + ["ko"] * 3


@pytest.fixture(autouse=True)
def sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"sample": SAMPLES, "strain": STRAINS}).iloc[::-1].to_csv("sheet.csv")


def load(frame, name="counts.tsv", **options):
    frame.to_csv(name, sep="\t")
    return File(path=name, **options).load()


def assert_counts(table):
    assert table.features == GENES
    np.testing.assert_array_equal(table.values, COUNTS.T)


def with_rows(*names):
    return pd.concat([COUNTS, pd.DataFrame(RANDOM.integers(1e5, 1e6, (len(names), 6)), names, SAMPLES)])


def max_quant():
    rows = with_rows("REV__Q1", "CON__P2", "Krt1")
    kinds = [(rows + 1).add_prefix("Intensity "), rows.add_prefix("LFQ intensity "), (rows % 7).add_prefix("Peptides ")]
    flags = {"Potential contaminant": [""] * 25 + ["+", "+"], "id": range(27)}
    return pd.concat(kinds, axis=1).assign(**flags).rename_axis("Protein IDs")


EXPORTS = {
    "HTSeq": (with_rows("__no_feature", "__ambiguous", "__alignment_not_unique"), "__no_feature"),
    "STAR": (with_rows("N_unmapped", "N_multimapping", "N_noFeature").iloc[np.r_[-3:24]], "N_unmapped"),
    "featureCounts": (
        pd.DataFrame({"Chr": "1;1", "Start": range(24), "Strand": "+;+", "Length": 900}, GENES)
        .join(COUNTS.add_prefix("bam/").add_suffix(".sorted.bam"))
        .rename_axis("Geneid"),
        "Length",
    ),
    "DESeq2": (TESTS.join(COUNTS.rename(columns=lambda name: name.replace("-", "."))), "log2FoldChange"),
    "limma": (COUNTS.assign(ENTREZID=range(24), logFC=0.5, t=2.5, B=1.5), "'t', 'B'"),
    "MaxQuant": (max_quant(), "Krt1"),
    "totals": (with_rows("Total", "Mean").assign(Sum=5).rename_axis("gene"), "Total"),
    "a total in any language": (pd.concat([COUNTS, COUNTS.sum().to_frame("Yhteensä").T]).rename_axis("gene"), "Yht"),
}


@pytest.mark.parametrize("program", EXPORTS)
def test_only_genes_are_features_and_only_samples_are_samples(program):
    frame, left_out = EXPORTS[program]
    listed = load(frame, samples="sheet.csv", label="strain")
    assert (listed.train.ids.tolist(), listed.train.labels.tolist()) == (SAMPLES, STRAINS)
    for dataset in listed, load(frame, transpose=True):
        assert_counts(dataset.train)
        assert left_out in " ".join(dataset.notes)
    assert_counts(File(path="gone").load_new(File(path="counts.tsv").path, GENES))
    with pytest.raises(InputError, match=r"look like genes.*data\.transpose=true"):
        load(frame)


def test_what_is_left_out_can_be_asked_for():
    assert load(with_rows("__no_feature"), transpose=True, columns=["*", "__no_feature"]).train.values.shape == (6, 25)
    assert len(load(COUNTS.rename_axis("gene"), transpose=False).train) == 24


def test_results_without_samples_are_refused():
    with pytest.raises(InputError, match="no columns of samples"):
        load(TESTS, transpose=True)


def test_a_column_of_another_kind_is_named():
    assert "'z9'" in load(COUNTS.assign(z9=-COUNTS["wt-1"]), transpose=True).notes[-1]


def test_the_sheet_says_which_columns_are_samples():
    dataset = load(COUNTS.assign(blank="0", pool="3"), samples="sheet.csv", label="strain", where={"strain": "KO"})
    assert dataset.train.ids.tolist() == SAMPLES[3:]
    assert "'blank', 'pool'" in dataset.notes[0]


def test_samples_are_kept_by_their_ids():
    assert load(COUNTS, transpose=True, where={"id": ["ko-2", "wt-1"]}).train.ids.tolist() == ["wt-1", "ko-2"]


def test_ids_that_do_not_match_are_shown_in_both_spellings():
    with pytest.raises(InputError, match=r"'ko-3'.*'wt1'"):
        load(COUNTS.rename(columns=lambda name: name.replace("-", "")), samples="sheet.csv", label="strain")
    with pytest.raises(InputError, match="one row or column a sample"):
        load(COUNTS.add_suffix(" raw").join(COUNTS.add_suffix(" tpm")), samples="sheet.csv", label="strain")


def test_a_count_file_without_a_header():
    COUNTS.to_csv("counts.tsv", sep="\t", header=False)
    with pytest.raises(InputError, match="looks like data"):
        File(path="counts.tsv", transpose=True).load()
    assert_counts(File(path="counts.tsv", transpose=True, header_row=0).load().train)


def test_which_column_names_the_genes(tmp_path):
    both = COUNTS.rename_axis("symbol").reset_index()
    assert_counts(load(both, transpose=True).train)
    both.index = pd.Index([f"ENSMUSG{number:011}" for number in range(24)], name="gene_id")
    assert load(both, transpose=True).train.features[0] == "ENSMUSG00000000000"
    assert_counts(load(both, feature_id="symbol").train)
    assert_counts(load(both, transpose=True, drop="gene_id").train)
    (tmp_path / "sets.gmt").write_text("pair\t\tAbc3\tAbc5\n")
    assert load(both, transpose=True, gmt="sets.gmt", pathway="pair").train.features == ["Abc3", "Abc5"]
    COUNTS.assign(symbol=GENES).to_csv("last.csv", index=False)
    assert_counts(File(path="last.csv", transpose=True).load().train)


@pytest.mark.parametrize("marks", ["0 0 0 1 1 1", "wt wt wt ko ko ko", "x x x a a a"])
def test_gct_with_cls(tmp_path, marks):
    table = pd.DataFrame({"Description": "na"}, GENES).join(COUNTS).to_csv(sep="\t", index_label="NAME")
    (tmp_path / "counts.gct").write_text(f"#1.2\n24\t6\n{table}")
    (tmp_path / "strains.cls").write_text(f"6 2 1\n# wt ko\n{marks}\n")
    table = File(path="counts.gct", samples="strains.cls").load().train
    assert_counts(table)
    assert table.labels.tolist() == STRAINS


def test_gct_that_describes_its_samples(tmp_path):
    about = pd.DataFrame([["na", *STRAINS], ["na", *range(6)]], ["strain", "age"], ["rank", *SAMPLES])
    table = pd.concat([about, COUNTS.assign(rank=7)]).to_csv(sep="\t", index_label="id")
    (tmp_path / "counts.gct").write_text(f"#1.3\n24\t6\t1\t2\n{table}")
    source = File(path="counts.gct", outcome="age", group="strain")
    assert_counts(rows := source.load().train)
    assert (rows.outcome.tolist(), rows.groups.tolist()) == ([0, 1, 2, 3, 4, 5], STRAINS)
    (tmp_path / "counts.gct").write_text(f"#1.3\n25\t6\t1\t2\n{table}")
    with pytest.raises(InputError, match="announces 25 genes but has 24"):
        source.load()


def test_units_summaries_and_footnotes_of_a_workbook():
    rows = COUNTS.T.assign(strain=STRAINS, Total=COUNTS.sum())
    units = pd.DataFrame("mg/l", [""], GENES)
    below = pd.DataFrame([COUNTS.T.mean(), COUNTS.T.std(), COUNTS.T.mean() * np.nan], ["Mean", "SD", "Lab 3, May"])
    pd.concat([units, rows, below]).to_excel("rows.xlsx", index_label="sample")
    dataset = File(path="rows.xlsx", label="strain").load()
    assert_counts(dataset.train)
    assert dataset.train.ids.tolist() == SAMPLES
    assert all(part in " ".join(dataset.notes) for part in ("'mg/l'", "row 9, 10", "row 11", "'Total'"))
    assert File(path="rows.xlsx", label="strain", skip_rows=[3, 8]).load().train.ids.tolist() == SAMPLES[1:5]


def test_a_class_called_average_is_no_summary():
    assert len(load(COUNTS.T.assign(grade=["good", "average"] * 3), label="grade").train) == 6


def test_r_tells_a_missing_label_from_the_label_na(tmp_path):
    (tmp_path / "r.csv").write_text('"","region","a"\n"1","NA",0.5\n"2",NA,1.5\n"3","x,NA,y",NA\n"4","EU",2\n')
    with pytest.raises(InputError, match="row 3, column 'region': nothing is given"):
        File(path="r.csv", label="region").load()
    assert File(path="r.csv", label="region", unlabelled="").load().train.labels.tolist() == ["NA", "", "EU"]


def test_arff(tmp_path):
    header = "% iris\n@relation r\n@attribute 'a b' numeric\n@attribute c real\n@attribute class {x,y}\n"
    (tmp_path / "rows.arff").write_text(header + "@data\n1,?,x\n2.5,3,y\n")
    table = File(path="rows.arff", label="class").load().train
    assert (table.features, table.labels.tolist()) == (["a b", "c"], ["x", "y"])
    np.testing.assert_array_equal(table.values, [[1, np.nan], [2.5, 3]])


def test_text_that_is_called_xls():
    assert_counts(load(COUNTS, "counts.xls", transpose=True).train)


@pytest.mark.parametrize("name, cause", [("a.rds", "not read"), ("a.tar.gz", "Unpack"), ("a.edf", "data=eeg")])
def test_other_formats_are_refused_before_they_are_hashed(tmp_path, name, cause):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause):
        File(path=name).files()
