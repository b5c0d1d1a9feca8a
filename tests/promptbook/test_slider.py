import base64

from promptbook import Slider, figure
from promptbook.style import to_png


def draw(height):
    fig, ax = figure()
    ax.bar([0], [height])
    ax.set_ylim(0, 5)
    return fig


def test_the_live_slider_changes_its_own_picture_only():
    one, other = (Slider(draw, [1, 2], label="<b>", alt='a "bar"') for _ in range(2))
    one.control.value = 1
    second = base64.b64encode(to_png(draw(2))).decode()
    assert second in one.picture.value and second not in other.picture.value
    bundle = one._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle and "<b>" not in bundle["text/html"]


def test_a_values_name_stays_text():
    slider = Slider(lambda _: draw(1), ['"><b>', "a\u202eb"], label="prompt", alt="A bar")
    page = slider._repr_mimebundle_()["text/html"]
    assert "<b>" not in page and "\u202e" not in page and r"a\u202eb" in page
