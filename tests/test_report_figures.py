import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from report_samples import AWKWARD, make_views

from layerwise.report.embedding import draw_embedding
from layerwise.report.figures import draw_confusion, draw_scalp_maps
from layerwise.report.palette import style_of
from layerwise.report.sheets import image_grid, image_sheet

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning", "error::FutureWarning")


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    """Call a drawing function, check its file, and return the figure that it saved."""
    figures, savefig = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (figures.append(self), savefig(self, *a, **k)))

    def draw(function, *arguments):
        function(*arguments, tmp_path / "figure.png")
        with Image.open(tmp_path / "figure.png") as image:
            assert round(image.info["dpi"][0]) == 300
            assert image.convert("L").getextrema()[0] < 100
        return figures[-1]

    return draw


def literal(texts: list[Text]):
    return [text.get_text().strip().replace(r"\$", "$") for text in texts]


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_every_row_is_drawn_and_the_sides_share_their_limits(drawn, dimensions):
    figure = drawn(draw_embedding, make_views(["10", "2", "_a", "$x$"], dimensions, rows=40, folds=2))
    train, held_out, pca, _ = figure.axes
    assert train.axis() == pytest.approx(held_out.axis())
    assert pca.get_title() == "PCA\na sample of 40 of 400 training rows"
    assert [len(axes.collections[0].get_offsets()) for axes in figure.axes] == [40] * 4
    assert literal(figure.legends[0].texts) == ["$x$", "2", "10", "_a", "unlike any known row"]
    assert len(held_out.lines[-1].get_xdata()) == 1


def test_no_class_is_drawn_last_and_one_coordinate_is_not_spread_by_class(drawn):
    views = make_views(["a", "b"], 1)
    views.models[0].held_out.labels = ["a"] * 100 + ["b"] * 100
    points = drawn(draw_embedding, views).axes[1].collections[0]
    is_a = np.all(points.get_facecolors()[:, :3] == to_rgb(style_of(0)[0]), axis=1)
    assert is_a.sum() == 100
    for order in (np.arange(200), points.get_offsets()[:, 1]):
        assert abs(np.corrcoef(is_a, order)[0, 1]) < 0.2


def test_forty_classes_each_have_a_look_and_a_name(drawn):
    classes = [*AWKWARD, "細胞", *(f"class {index}" for index in range(31))]
    assert len(drawn(draw_embedding, make_views(classes, 2)).legends[0].texts) == 40 + 1
    assert len({style_of(index) for index in range(50)}) == 50


def test_without_labels_each_factor_colours_a_pair_of_panels(drawn):
    figure = drawn(draw_embedding, make_views([], 3, factors=["shoulder", "elbow"]))
    assert [axes.get_xlabel() for axes in figure.axes[8:]] == ["shoulder", "elbow"]


def test_codes_that_all_coincide_are_drawn(drawn):
    views = make_views([], 2, rows=3)
    views.models[0].train.codes = views.models[0].held_out.codes = [[0.0, 0.0]] * 3
    low, high = drawn(draw_embedding, views).axes[0].get_xlim()
    assert low < 0 < high


def test_confusion_is_shaded_by_share_of_the_true_class(drawn):
    axes = drawn(draw_confusion, [r"$\oops$", "b", "unseen"], [[90, 10, 0], [1, 1, 0], [0, 0, 0]]).axes[0]
    np.testing.assert_allclose(axes.images[0].get_array(), [[0.9, 0.1, 0], [0.5, 0.5, 0], [0, 0, 0]])
    assert literal(axes.get_yticklabels()) == [r"$\oops$", "b", "unseen"]


def test_scalp_maps_put_the_left_on_the_left_and_share_a_scale(drawn):
    pytest.importorskip("mne")
    channels = ["F3..", "F4..", "C3..", "c4", "P3", "P4", "O1", "O2"]
    figure = drawn(draw_scalp_maps, channels, {"left": np.tile([9.0, 1.0], 4), "rest": np.full(8, 2.0)})
    left, rest = (axes.images[0] for axes in figure.axes[:2])
    west, east = np.split(np.ma.masked_invalid(left.get_array()), 2, axis=1)
    assert west.mean() > east.mean() + 3
    assert literal(figure.axes[0].texts)[:4] == ["F3", "F4", "C3", "C4"]
    assert left.get_clim() == rest.get_clim() == (1, 9)


def test_channels_without_positions_get_bars(drawn):
    pytest.importorskip("mne")
    figure = drawn(draw_scalp_maps, ["C3", "probe"], {"rest": np.array([4.0, 7.0])})
    assert [bar.get_width() for bar in figure.axes[0].patches] == [4, 7]


@pytest.mark.parametrize("red", [[1.0, 0, 0], [1.0, 0, 0, 1]])
def test_colour_images_stay_in_colour(red):
    sheet = image_sheet({"input": np.array([red * 4])}, (2, 2, len(red)))
    assert (56 * 56, (255, 0, 0)) in sheet.getcolors()


def test_a_sheet_has_one_grey_scale():
    sheet = image_sheet({"input": np.array([[0.0] * 4, [1.0] * 4]), "output": np.full((2, 4), 0.4)}, (2, 2))
    assert sheet.histogram()[102] == pytest.approx(2 * 56 * 56, abs=20)  # the captions add a few grey pixels


@pytest.mark.parametrize(("each_own_scale", "corners"), [(True, [255, 255, 0]), (False, [51, 255, 102])])
def test_a_grid_is_square_and_filled_row_by_row(each_own_scale, corners):
    images = np.array([[1.0, 0, 0, 0], [5, 0, 0, 0], [2, 2, 2, 2]])
    grid = image_grid(images, (2, 2), each_own_scale=each_own_scale)
    assert grid.size == (114, 114)
    assert [grid.getpixel(corner) for corner in ((0, 0), (58, 0), (0, 58))] == corners
