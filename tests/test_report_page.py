"""A run's page, in a real browser."""

import shutil

import pytest
from report_samples import AWKWARD, make_views, write_run

from layerwise.common.errors import InputError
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
        folder = write_run(tmp_path / "run", {"test/knn_error": 0.125}, target="centroid", fields=fields)
        (folder / "views.json").write_text(views.model_dump_json(), encoding="utf-8")
        page.goto(write_report(folder).as_uri())
        page.wait_for_selector("#embedding .main-svg")
        return page

    yield open_with
    page.close()
    assert not errors
    assert [url for url in requests if not url.startswith(("file:", "data:", "blob:"))] == []


def test_labels_stay_text_and_points_can_be_hovered(open_run):
    confusion = [[int(row == column) for column in AWKWARD] for row in AWKWARD]
    fields = {"verdict": "<b> is apart.", "notes": AWKWARD, "ranking": dict.fromkeys(AWKWARD, 1.0)}
    page = open_run(make_views(AWKWARD, 2, rows=8), classes=AWKWARD, confusion=confusion, **fields)
    assert page.inner_text(".verdict") == "<b> is apart."
    assert "12.50%" in page.inner_text("main")
    assert page.locator(".ranking .label").all_inner_texts() == AWKWARD
    assert page.locator(".confusion tbody th").all_inner_texts() == AWKWARD
    assert sorted(page.locator("#embedding .legendtext").all_text_contents()) == sorted(AWKWARD)
    assert page.locator("#curves .js-plotly-plot").count() == 2
    assert page.evaluate("window.ran") is None

    page.locator("#embedding .subplot.x2y2 .point").nth(sorted(AWKWARD).index("<b>")).hover(force=True)
    page.wait_for_selector("#embedding .hovertext")
    assert page.locator("#embedding .hovertext .line").all_text_contents() == ["<i>held0", "<b>"]


def test_each_fold_baseline_and_factor_can_be_chosen(open_run):
    views = make_views([], 1, rows=5, folds=2, factors=["shoulder", "elbow"])
    page = open_run(views)
    page.select_option("#colour", "elbow")
    for view in views.models + views.baselines:
        page.select_option("#view", view.title)
        assert page.evaluate(f"{PLOT}.data[1].x") == [code for (code,) in view.held_out.codes]
        assert page.evaluate(f"{PLOT}.data[1].marker.color") == view.held_out.factors["elbow"]


def test_turning_one_side_turns_both(open_run):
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


def test_damaged_views_are_named(tmp_path):
    folder = write_run(tmp_path / "run", {"test/sse": 5})
    (folder / "views.json").write_text("{")
    with pytest.raises(InputError, match=r"views\.json is damaged"):
        write_report(folder)
