import numpy as np
import pytest
from matplotlib import pyplot
from toys import count_errors, noise_image, write_classes

import promptlib as pl

NAMES = ["$\\bad{$", "dog"]  # as mathtext, the first would not parse


@pytest.fixture(autouse=True)
def close_figures(empty_cache):
    yield
    pyplot.close("all")


def test_a_runs_plot_shows_its_recomputed_errors_and_bound(toy, sample):
    run, prior = pl.greedy_search(toy, sample[:200], 2, progress=False), pl.UniformPrior(toy)
    lines = pl.plot_run(run, toy, sample[:200], prior, sample[200:], delta=0.1).lines
    prompts = [run.prompts_at(n) for n in range(3)]
    errors = [count_errors(toy, sample[:200], p) for p in prompts]
    expected = [
        np.divide(errors, 200),
        [pl.bounds.occam(k, prior.nats(p), 200, 0.1) for k, p in zip(errors, prompts, strict=True)],
        [count_errors(toy, sample[200:], p) / 100 for p in prompts],
    ]
    np.testing.assert_allclose([line.get_ydata() for line in lines], expected)


def test_the_matrix_and_the_grid_show_the_users_own_images_and_labels(toy):
    items = [(noise_image(n), n % 2) for n in range(30)]
    data = pl.embed_dataset(items, toy, class_names=NAMES, progress=False)
    scores = toy.encode_images([image for image, _ in items]) @ toy.encode_text(NAMES).T
    predicted = scores.argmax(dim=1).numpy()
    ax = pl.plot_confusion("{}", toy, data)
    expected = [np.bincount(predicted[label::2], minlength=2) for label in (0, 1)]
    np.testing.assert_array_equal(ax.images[0].get_array(), expected)

    grid = pl.plot_mistakes("{}", toy, data, items, count=30)
    shown = {(a.images[0].get_array().tobytes(), a.get_title()) for a in grid.axes}
    assert len(shown) > 4 and shown == {
        (image.tobytes(), f"{NAMES[label]}\n→ {NAMES[guess]}")
        for (image, label), guess in zip(items, predicted, strict=True)
        if label != guess
    }
    for figure in ax.figure, grid:
        figure.canvas.draw()
    with pytest.raises(ValueError, match="Pass the data set"):
        pl.plot_mistakes("{}", toy, data)


def test_a_folders_mistakes_need_no_data_set(toy, tmp_path):
    data = pl.embed_folder(write_classes(tmp_path / "photos", {"cat": 9, "dog": 9}), toy)
    assert len(pl.plot_mistakes("{}", toy, data, count=2).axes) == 2


def test_a_run_from_empty_prompts_is_plotted_from_its_first_round(toy, sample):
    run = pl.greedy_search(toy, sample, 2, start="", progress=False)
    ax = pl.plot_run(run, toy, sample, pl.UniformPrior(toy, start=""))
    assert list(ax.lines[0].get_xdata()) == [1, 2]
