import base64

from promptbook import Slider, figure
from promptbook.style import to_png


def draw(height):
    fig, ax = figure()
    ax.bar([0], [height])
    ax.set_ylim(0, 5)
    return fig


def test_a_widget_changes_its_own_picture_only():
    slider = Slider(draw, [1, 2], label="<b>", alt='a "bar"')
    (control, one), (_, other) = slider.widget().children, slider.widget().children
    control.value = 1
    second = base64.b64encode(to_png(draw(2))).decode()
    assert second in one.value and second not in other.value
    assert second in slider._repr_html_() and "<b>" not in slider._repr_html_()


def test_a_values_name_stays_text():
    slider = Slider(lambda _: draw(1), ['"><b>', "a\u202eb"], label="prompt", alt="A bar")
    page = slider._repr_html_()
    assert "<b>" not in page and "\u202e" not in page and r"a\u202eb" in page
