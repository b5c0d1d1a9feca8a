"""The appendix's ImageNet and fMoW recipes, run as printed on small imitations of the layouts."""

import re
import sys
from pathlib import Path

import pytest
from toys import ROOT, noise_image, write_classes

import promptlib as pl

PAGE = ROOT / "book" / "appendix" / "own-images.md"
pytestmark = [
    pytest.mark.usefixtures("empty_cache"),
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.skipif(sys.platform == "win32", reason="links need special rights on Windows"),
]


def follow(heading):
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    exec("\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), {})


def test_imagenet(tmp_path, toy, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, wnids = tmp_path / "ILSVRC/Data/CLS-LOC", ["n01440764", "n02012849", "n03126707"]
    write_classes(source / "train", dict.fromkeys(wnids, 2))
    (source / "val").mkdir()
    rows = ["ImageId,PredictionString"]
    for number, wnid in enumerate(wnids):
        noise_image(50 + number).save(source / "val" / f"ILSVRC2012_val_{number:08}.JPEG")
        rows.append(f"ILSVRC2012_val_{number:08},{wnid} 1 2 30 40")
    Path("LOC_val_solution.csv").write_text("\n".join(rows))
    follow("ImageNet")
    test = pl.embed_folder("imagenet", toy, split="test", class_names="LOC_synset_mapping.txt")
    assert test.class_names == ["crane (n02012849)", "crane (n03126707)", "tench"]
    assert sorted(test.labels.tolist()) == [0, 1, 2]


def test_fmow_counts_each_site_once(tmp_path, toy, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seeds = iter(range(99))
    for split, sites in (("train", 3), ("val", 1)):
        for name in ("airport", "crop_field"):
            for site in (
                tmp_path / "fmow-rgb" / split / name / f"{name}_{n}" for n in range(sites)
            ):
                site.mkdir(parents=True)
                for view in ("0_rgb", "0_msrgb", "1_rgb", "1_msrgb"):
                    noise_image(next(seeds)).save(site / f"{site.name}_{view}.jpg")
                    (site / f"{site.name}_{view}.json").write_text("{}")
    follow("fMoW")
    train, test = (
        pl.embed_folder("fmow", toy, split=s, class_names="fmow.csv") for s in ("train", "test")
    )
    assert (len(train), len(test), train.class_names) == (6, 2, ["airport", "crop field"])
