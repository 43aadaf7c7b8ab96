import csv
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image
from report_samples import AWKWARD, write_run, write_sweep
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

from layerwise.common.errors import InputError
from layerwise.report import write_report
from layerwise.report.escape import spreadsheet_text


def records(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def markdown_of(directory):
    return re.sub(" +", " ", (directory / "report.md").read_text(encoding="utf-8"))


def times_of(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("[!.]*.*")}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep")
    where = {"pretrain": "freeze", "network.bottleneck": 30, "network.hidden": [1000, 500, 250]}
    published = [
        {"source": source, "metric": "test/sse", "value": value, "where": where}
        for source, value in (("thesis", 16.7), ("doubled", 33.4))
    ]
    for width in (3, 30):
        errors = {"freeze": [5, 6, 7], "none": [7, 8.1, 9]}
        for folder in write_sweep(directory / "nested", errors, width=width, published=published):
            Image.new("L", (40, 20), 90).save(folder / "reconstructions.png")
    write_run(directory / "flat", {"test/sse": 53}, method="rbm", published=published, fields={"collapsed": True})
    for name, file, text in (("lost", "failure.txt", "Traceback\nMemoryError: 9 GB\n"), ("cut", "result.json", "{")):
        (directory / name).mkdir()
        (directory / name / file).write_text(text)
    assert write_report(directory) == directory / "report.html"
    return directory


def test_csv_holds_means_with_intervals_and_every_run(sweep):
    first = records(sweep / "report.csv")[0]
    assert (first["network.bottleneck"], first["pretrain"], first["runs"]) == ("3", "freeze", "3")
    assert float(first["test/sse"]) == 6
    assert float(first["test/sse high"]) == pytest.approx(6 + 4.302653 / 3**0.5)
    assert float(first["gradient_evaluations"]) == 1200
    assert [row["folder"] for row in records(sweep / "runs.csv") if row["collapsed"] == "1"] == ["flat"]


@pytest.mark.parametrize("name", ["report.md", "report.tex", "report.html"])
def test_each_format_names_failures_collapses_and_published_figures(sweep, name):
    text = (sweep / name).read_text(encoding="utf-8")
    assert "lost failed: MemoryError: 9 GB" in text
    assert "cut failed" in text
    assert text.count("COLLAPSED") >= 3
    assert text.count("16.70") == text.count("33.40") == 1


def test_the_best_row_is_bold(sweep):
    assert "| **3** | **freeze** |" in markdown_of(sweep)
    assert "\n\\textbf{3} & \\textbf{freeze} &" in (sweep / "report.tex").read_text(encoding="utf-8")
    assert (sweep / "report.html").read_text(encoding="utf-8").count('class="best"') == 1


def test_each_run_has_a_small_page_that_leads_back(sweep):
    links = set(re.findall(r'href="([^"]+/report.html)"', (sweep / "report.html").read_text(encoding="utf-8")))
    assert len(links) == 13
    for page in (sweep / unquote(link) for link in links):
        targets = re.findall(r'(?:href|src)="(\.\.[^"]+)"', page.read_text(encoding="utf-8"))
        assert [(page.parent / target).resolve() for target in targets] == [
            sweep / "report.html",
            sweep / "plotly.min.js",
        ]
        assert page.stat().st_size < 100_000


def test_tensorboard_gets_the_swept_keys_and_the_headline_first(sweep):
    events = EventAccumulator(str(sweep / "nested/run1")).Reload()
    (content,) = events.PluginTagToContent("hparams").values()
    hparams = metadata.parse_session_start_info_plugin_data(content).hparams
    assert (hparams["data.chunk"].number_value, hparams["pretrain"].string_value) == (1, "freeze")
    assert [event.value for event in events.Scalars(min(events.Tags()["scalars"]))] == [6]


def test_a_second_sweep_adds_to_the_report_and_nothing_unchanged_is_written_again(tmp_path):
    folders = write_sweep(tmp_path, {"freeze": [1, 2], "none": [3]}, fields={"stages": []})
    write_report(tmp_path)
    before = times_of(tmp_path)
    write_report(tmp_path)
    assert times_of(tmp_path) == before

    write_sweep(tmp_path, {"rbm": [5]}, fields={"stages": []})
    write_report(tmp_path)
    assert [row["pretrain"] for row in records(tmp_path / "report.csv")] == ["freeze", "none", "rbm"]
    assert times_of(folders[0]).items() <= before.items()

    (tmp_path / "runs.csv").unlink()
    write_report(tmp_path)
    assert len(records(tmp_path / "runs.csv")) == 4


def test_an_error_rate_has_no_interval_below_zero_and_is_drawn_against_the_panel_size(tmp_path):
    for index, (size, error) in enumerate([(5, 0.01), (5, 0.03), (20, 0.01), (20, 0.011)]):
        fields = {"headline": "test/knn_error", "stages": []}
        write_run(tmp_path / str(index), {"test/knn_error": error}, select=size, seed=index % 2, fields=fields)
    write_report(tmp_path)
    assert float(records(tmp_path / "report.csv")[0]["test/knn_error low"]) == 0
    assert "| 2.00% (0.00%–14.71%) |" in markdown_of(tmp_path)
    assert (tmp_path / "against_select.png").is_file()


@pytest.mark.parametrize("name", ["autoencoder", "classifier", "tied_rbm"])
def test_a_folder_of_one_stored_run_gives_that_runs_page(tmp_path, name):
    shutil.copytree(Path(__file__).parent / "stored/format_1" / name, tmp_path / name)
    assert write_report(tmp_path) == tmp_path / name / "report.html"
    page = (tmp_path / name / "report.html").read_text(encoding="utf-8")
    assert "<h1>rows.csv" in page
    assert 'class="verdict"' in page
    assert 'id="embedding"' in page


def test_figures_are_drawn_and_linked(sweep):
    names = {"scores", "against_network_bottleneck", "learning_curves", "pretraining_curves", "reconstructions"}
    assert {path.stem for path in sweep.glob("*.png")} == names
    markdown = (sweep / "report.md").read_text(encoding="utf-8")
    assert all(f"({name}.png)" in markdown for name in names)
    assert (sweep / "report.html").read_text(encoding="utf-8").count("data:image/png") == len(names)


@pytest.mark.parametrize(
    ("metric", "earlier", "leader", "gap"),
    [("test/sse", "pretrain/test/sse", "freeze", "-0.200"), ("test/accuracy", "softmax/test/accuracy", "rbm", "20.00")],
)
def test_methods_are_paired_before_fine_tuning_too(tmp_path, metric, earlier, leader, gap):
    for method, values in {"freeze": [0.5, 0.6, 0.7], "rbm": [0.69, 0.8, 0.91]}.items():
        for chunk, value in enumerate(values):
            metrics, classify = {metric: 0.9, earlier: value}, "accuracy" in metric
            write_run(tmp_path / f"{method}{chunk}", metrics, chunk=chunk, method=method, classify=classify)
    write_report(tmp_path)
    row = markdown_of(tmp_path).partition("before fine-tuning")[2].splitlines()[4]
    assert row.startswith(f"| pretrain={leader} |")
    assert f"| 3 | {gap} ± " in row
    assert row.endswith("| yes |")


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(InputError, match="no finished run"):
        write_report(tmp_path / "misspelt")
    assert not list(tmp_path.iterdir())


def test_labels_stay_text(tmp_path):
    write_sweep(tmp_path, {label: [9 - index] for index, label in enumerate(AWKWARD)})
    page = write_report(tmp_path).read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<script>" not in page
    markdown, latex = markdown_of(tmp_path), (tmp_path / "report.tex").read_text(encoding="utf-8")
    assert all(f"| {cell} |" in markdown for cell in (r"\<b\>", r"\$x\$", r"\_a", r"a\|b"))
    assert all(f"\n{cell} &" in latex for cell in (r"\textless{}b\textgreater{}", r"\$x\$", r"\_a", r"50\%"))
    assert {row["pretrain"] for row in records(tmp_path / "report.csv")} == set(AWKWARD) - {"=1+1"} | {"'=1+1"}


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\tx", "\r=1"])
def test_formulas_are_guarded(text):
    assert spreadsheet_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "-0.5", "-1e-05", "+3", "01005", "a=b", ""])
def test_numbers_and_plain_text_are_left_alone(text):
    assert spreadsheet_text(text) == text
