import warnings

import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.text import Text

import pymc_copula_pc as cp

# Not valid as mathematics, and with a letter that no ordinary font has.
RARE = 0x16A40
NAMES = [r"_cost $\x{$ <b>", f"Ωж{chr(RARE)}"]
U = pd.DataFrame([[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]], columns=NAMES)


@pytest.fixture
def rare_font(tmp_path, monkeypatch):
    font, glyphs = FontBuilder(1000), [".notdef", "rare"]
    font.setupGlyphOrder(glyphs)
    font.setupCharacterMap({RARE: "rare"})
    font.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Rare", "styleName": "Regular", "psName": "Rare"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "rare.ttf")
    manager = font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", list(manager.ttflist))
    manager.addfont(tmp_path / "rare.ttf")


@pytest.mark.parametrize(
    "plot",
    [
        lambda: cp.plot_copula(cp.FrankCopula.dist(3.0), U, scale="normal"),
        lambda: cp.plot_prior(dict.fromkeys(NAMES, cp.PCCorrelation.dist()), scale="tau"),
        lambda: cp.plot_structure(cp.JunctionTree([NAMES])),
        lambda: cp.plot_structure(cp.VineStructure.d_vine([*NAMES, "c"]), 2),
    ],
)
def test_names_are_drawn_as_typed_and_within_the_figure(rare_font, plot):
    with warnings.catch_warnings():
        # Matplotlib warns of any letter that it cannot draw.
        warnings.simplefilter("error", UserWarning)
        figure = plot().figure
        figure.canvas.draw()
    for name in NAMES:
        texts = [text for text in figure.findobj(Text) if name in text.get_text()]
        assert texts
        for text in texts:
            assert all(figure.bbox.contains(*xy) for xy in text.get_window_extent().corners())


def test_families_are_bars_of_their_probability():
    table = cp.compare_copulas(U, [cp.ClaytonCopula])
    ax = cp.plot_families(table[::-1])
    assert [bar.get_width() for bar in ax.patches] == table["probability"].tolist()
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names[table["rotation"].tolist().index(180)] == "Clayton 180°"
    assert names[table["family"].tolist().index("IndependenceCopula")] == "Independence"
