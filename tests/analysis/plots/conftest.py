import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from matplotlib.text import Text


@pytest.fixture(autouse=True)
def leaves_the_settings_alone():
    plt.switch_backend("agg")
    before = dict(mpl.rcParams)
    yield
    plt.close("all")
    assert dict(mpl.rcParams) == before


@pytest.fixture
def odd_names():
    return ["$\\nonsense{$", "_hidden", "<b>a\\$b</b>"]


@pytest.fixture
def literal_texts():
    """Lay a figure out, and return those of its texts that are shown as they are."""

    def read(ax):
        ax.figure.draw_without_rendering()
        return {text.get_text() for text in ax.figure.findobj(Text) if not text.get_parse_math()}

    return read
