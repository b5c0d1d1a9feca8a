import base64

import pytest
from markdown_it import MarkdownIt
from promptbook import Slider, code, figure, literal, records, table
from promptbook.style import to_png
from toys import WORDS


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


def test_text_stays_text():
    hostile = "`<script>` $x_1$ $\\nonsense$"
    assert "<script>" not in table(["prompt"], [[hostile]]).data
    assert MarkdownIt().renderInline(code(hostile)).startswith("<code>`&lt;script&gt;`")
    fig, ax = figure()
    ax.set_title(literal(hostile))
    assert to_png(fig).startswith(b"\x89PNG")  # as maths, \nonsense would raise


def test_a_search_is_recorded_once_for_each_sample_and_setting(toy, sample, tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTLIB_RUNS", str(tmp_path))
    run = records.recorded_search("x", toy, sample, length=1, vocabulary=WORDS[:9])
    monkeypatch.setattr(records, "greedy_search", lambda *_, **__: 1 / 0)
    assert records.recorded_search("x", toy, sample, length=1, vocabulary=WORDS[:9]) == run
    for train, words in (sample[:99], WORDS[:9]), (sample, WORDS[:8]):
        with pytest.raises(ZeroDivisionError):
            records.recorded_search("x", toy, train, length=1, vocabulary=words)
