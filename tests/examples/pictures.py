"""Draw the pictures of docs/examples.md from its commands' results: python -m tests.examples.pictures DIR"""

import csv
import json
import sys
import tempfile
from pathlib import Path

from runrig.archive import ee
from tests.console.tools import chromium
from tests.examples.story import Story
from tests.rig import Rig

COLOURS = {"trees": "2d6a3e", "grass": "a9cf6b", "crops": "f0c75e", "built": "b5443c", "water": "3b7dc4"}
GREENS = ["8c510a", "f6e8c3", "78c679", "004529"]
STYLE = """<style>
body { margin: 0; font: 14px sans-serif; color: #222 }
main { display: inline-grid; grid: auto auto / auto-flow auto; gap: 8px 12px; padding: 12px }
figure { margin: 0; grid-row: 1 } figcaption { margin-bottom: 6px } footer { grid-area: 2 / 1 / 3 / 4 }
img { display: block; width: 220px; background: #e8e8e8; outline: 1px solid #999 }
i { display: inline-block; height: 12px; min-width: 12px; margin: 0 5px } td { padding: 6px 0 }
</style>"""
COVER_KEY = " ".join(f'<i style="background: #{colour}"></i>{name}' for name, colour in COLOURS.items())
RAMP = ", ".join(f"#{colour}" for colour in GREENS)
NDVI_KEY = f'NDVI 0<i style="width: 160px; background: linear-gradient(90deg, {RAMP})"></i>0.9'


def panels(data, results):
    """Each picture's name, its key, and what stands under each caption."""
    labels = ee.Image(data / "archive/cover/2021-01-01.tif")

    def shown(image, **how):
        return f'<img src="{image.getThumbURL({"region": labels.geometry(), "dimensions": 600, **how})}">'

    def photo(image):
        return shown(image, bands=["B4", "B3", "B2"], min=0, max=2500, gamma=1.3)

    def cover(image):
        return shown(
            image.remap([10, 30, 40, 50, 80], [*range(5)]), min=0, max=4, palette=[*COLOURS.values()]
        )

    def green(image):
        return shown(image, min=0, max=0.9, palette=GREENS)

    ee.Initialize(archive=data / "archive")
    scenes = ee.ImageCollection("COPERNICUS/S2_SR_HARMONIZED")
    recall = json.loads((results / "model/scores.json").read_text())["recall"]
    bars = "".join(
        f'<tr><td>{name}<td><i style="width: {120 * recall[name]}px; background: #{colour}"></i>'
        f"<td>{recall[name]:.1%}"
        for name, colour in COLOURS.items()
    )
    learning = {"One of the scenes": photo(scenes.first()), "The labels": cover(labels)}
    yield "training", COVER_KEY, learning | {"Recall on ground held back": f"<table>{bars}</table>"}

    names = {"Version 1": "first", "Version 2 is promoted": "second", "Rolled back": "third"}
    maps = {caption: cover(ee.Image(results / f"maps/{name}.tif")) for caption, name in names.items()}
    yield "mapping", COVER_KEY, {"The new scene": photo(ee.Image(data / "scene.tif"))} | maps

    table = max((results / "ndvi").glob("*.csv"))
    means = {row["name"]: float(row["ndvi"]) for row in csv.DictReader(table.read_text().splitlines())}
    fields = ee.FeatureCollection(data.parent / "fields.geojson").map(
        lambda field: field.set("ndvi", ee.Dictionary(means).get(field.get("name")))
    )
    made = {
        "One of the scenes": photo(scenes.filterDate("2022-01-01", table.stem).first()),
        "The composite": green(ee.Image(table.with_suffix(".tif")).select("ndvi")),
        "The table's fields": green(labels.float().updateMask(0).paint(fields, "ndvi")),
    }
    yield "ndvi", NDVI_KEY, made


def draw(data, results, folder):
    with chromium() as browser:
        page = browser.new_page(device_scale_factor=1.25)
        for name, key, parts in panels(data, results):
            row = "".join(
                f"<figure><figcaption>{text}</figcaption>{part}</figure>" for text, part in parts.items()
            )
            page.set_content(f"{STYLE}<main>{row}<footer>{key}</footer></main>")
            page.locator("main").screenshot(path=folder / f"example-{name}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Rig(Path(scratch)) as rig:
        story = Story(rig)
        draw(story.data, story.results, Path(sys.argv[1]))
