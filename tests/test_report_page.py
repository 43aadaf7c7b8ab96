"""A run's page, in a real browser."""

import shutil

import pytest
from report_samples import AWKWARD, make_views, write_classifier, write_run

from layerwise.common.results import StageRecord
from layerwise.report import write_report

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
]
PLOT = "document.getElementById('embedding')"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def open_run(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1200, "height": 1000}, offline=True)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_with(views, **fields):
        folder = write_classifier(tmp_path / "run", views, fields=fields)
        page.goto(write_report(folder).as_uri())
        page.wait_for_selector("#embedding .main-svg")
        return page

    yield open_with
    page.close()
    assert not errors
    assert [url for url in requests if not url.startswith(("file:", "data:", "blob:"))] == []


def test_labels_stay_text_and_points_can_be_hovered(open_run):
    fields = {"verdict": "<b> is apart.", "notes": AWKWARD, "ranking": dict.fromkeys(AWKWARD, 1.0)}
    page = open_run(make_views(AWKWARD, 2, rows=8), **fields)
    assert page.inner_text(".verdict") == "<b> is apart."
    assert "12.50%" in page.inner_text("main")
    assert page.locator(".ranking td.label").all_inner_texts() == AWKWARD
    assert page.locator(".confusion tbody th").all_inner_texts() == AWKWARD
    assert sorted(page.locator("#embedding .legendtext").all_text_contents()) == sorted(
        [*AWKWARD, "misclassified", "unlike any known row"]
    )
    assert "Never recognised: <b>." in page.inner_text("main")
    assert page.locator("#misclassified td").all_inner_texts() == ["<i>held0", "<b>", AWKWARD[-1], "50.0%"]
    assert page.evaluate("window.ran") is None

    page.locator("#embedding .subplot.x2y2 .trace").nth(1).locator(".point").hover(force=True)
    page.wait_for_selector("#embedding .hovertext")
    assert page.locator("#embedding .hovertext .line").all_text_contents() == [
        "<i>held0",
        "label: <b>",
        f"prediction: {AWKWARD[-1]}",
    ]


def test_only_curves_of_one_unit_share_a_chart(open_run):
    history = {"epoch": [0.5, 1], "loss": [70, 66], "training": [6, 5], "validation": [7, 6]}
    stage = StageRecord(name="finetune", phase="finetune", history=history, logged={"sparsity": [(1, 0.2)]})
    page = open_run(make_views([], 2, rows=3), stages=[stage])
    charts = page.evaluate("[...byId('curves').children].map((plot) => plot.data.map(({ y }) => y))")
    assert charts == [[[6, 5], [7, 6]], [[70, 66]], [[0.2]]]


def test_dozens_of_long_names_fit_a_narrow_page(open_run):
    page = open_run(make_views([f"CD4+/CD45RA+/CD25- naive T helper cell, subtype {n}" for n in range(60)], 2, rows=60))
    page.set_viewport_size({"width": 680, "height": 1000})
    page.wait_for_function(f"{PLOT}.layout.width < 680 && document.documentElement.scrollWidth <= 680")
    assert page.locator("#embedding .nsewdrag").first.bounding_box()["width"] > 500
    assert page.locator(".confusion").bounding_box()["width"] < 680
    assert page.locator(".confusion .diagonal").count() == 60


def test_each_fold_baseline_and_factor_can_be_chosen(open_run):
    views = make_views([], 1, rows=5, folds=2, factors=["shoulder", "elbow"])
    page = open_run(views)
    page.select_option("#colour", "elbow")
    for view in views.models + views.baselines:
        page.select_option("#view", view.title)
        trace = page.evaluate(f"{PLOT}.data.find((trace) => trace.xaxis === 'x2')")
        expected = {
            code: angle for (code,), angle in zip(view.held_out.codes, view.held_out.factors["elbow"], strict=True)
        }
        assert dict(zip(trace["x"], trace["marker"]["color"], strict=True)) == expected


def test_turning_one_side_turns_both_and_the_next_model_keeps_the_angle(open_run):
    page = open_run(make_views(["a", "b"], 3, rows=20))
    before = page.evaluate(f"{PLOT}.layout.scene2.camera.eye.x")
    box = page.locator("#embedding #scene").bounding_box()
    for _ in range(30):  # a drag is lost if it comes before WebGL is ready, or within one frame
        page.mouse.move(box["x"] + 150, box["y"] + 200)
        page.mouse.down()
        page.mouse.move(box["x"] + 280, box["y"] + 220, steps=4)
        page.wait_for_timeout(300)
        page.mouse.up()
        page.wait_for_timeout(300)
        left, right = page.evaluate(f"[{PLOT}.layout.scene.camera.eye, {PLOT}.layout.scene2.camera.eye]")
        if abs(right["x"] - before) > 0.01:
            break
    assert abs(right["x"] - before) > 0.01
    assert left == right
    page.select_option("#view", "PCA")
    assert page.evaluate(f"{PLOT}.layout.scene.camera.eye") == pytest.approx(left)


@pytest.mark.parametrize("name", ["views.json", "predictions.csv"])
def test_a_damaged_file_is_named(tmp_path, name):
    folder = write_run(tmp_path / "run", {"test/sse": 5}, fields={"classes": ["a"]})
    (folder / name).write_text("{")
    assert f"{name} is damaged" in write_report(folder).read_text(encoding="utf-8")
