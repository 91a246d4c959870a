"""Train on chips of one summer, read straight from the archive, and test on ground that was held back."""

import argparse
import json
from pathlib import Path

import torch
from imagery import AREA, clear_scenes
from network import CLASSES, DEVICE, classify, new_network
from torch.utils.data import DataLoader

from runrig.archive import ee

BATCH, NO_LABEL = 8, -100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where the model goes")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--year", type=int, default=2021, help="that of the labels")
options = parser.parse_args()

ee.Initialize()
scenes = clear_scenes(f"{options.year}-06-01", f"{options.year}-10-01")
cover = ee.ImageCollection("ESA/WorldCover/v200").filterBounds(AREA).mosaic()

# The eastern third is held back.
(west, south), _, (east, north), *_ = AREA.coordinates().getInfo()[0]
border = east - (east - west) / 3
taught, held_back = ee.Geometry.BBox(west, south, border, north), ee.Geometry.BBox(border, south, east, north)

labels = cover.remap(list(CLASSES), list(range(len(CLASSES)))).clip(taught)
chips = scenes.to_torch(32, options.steps * BATCH, region=taught, labels=labels, min_valid=0.5)

torch.manual_seed(0)
network = new_network()
optimizer = torch.optim.Adam(network.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03, options.steps)
for step, batch in enumerate(DataLoader(chips, BATCH), 1):
    # Pixels under cloud teach nothing.
    wanted = batch["label"].where(batch["valid"].all(1), NO_LABEL).to(DEVICE)
    loss = torch.nn.functional.cross_entropy(network(batch["image"].to(DEVICE)), wanted)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
    if step % 20 == 0:
        print(f"step {step}: loss {loss.item():.3f}")

right = classify(scenes.median(), network).eq(cover)
means = right.addBands(cover).reduceRegion(ee.Reducer.mean().group(1), held_back, 10).getInfo()
scores = {
    "accuracy": right.reduceRegion(ee.Reducer.mean(), held_back, 10).get("cover").getInfo(),
    "recall": {CLASSES[each["group"]]: each["mean"] for each in means["groups"]},
}
print(f"accuracy on the ground held back: {scores['accuracy']:.3f}")

options.folder.mkdir(parents=True, exist_ok=True)
torch.save(network.state_dict(), options.folder / "weights.pt")
(options.folder / "scores.json").write_text(json.dumps(scores, indent=2))
