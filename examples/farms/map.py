"""Map one scene's land cover with a trained model, as a cloud-optimised GeoTIFF."""

import argparse
from pathlib import Path

import torch
from imagery import clear
from network import DEVICE, classify, new_network

from runrig.archive import ee

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path, help="the folder that train.py wrote")
parser.add_argument("scene", help="a GeoTIFF with the bands B2, B3, B4, B8 and SCL")
parser.add_argument("map", help="a path, or an s3:// URL")
options = parser.parse_args()

network = new_network()
network.load_state_dict(torch.load(options.model / "weights.pt", map_location=DEVICE))
cover = classify(clear(ee.Image(options.scene)), network)
print(cover.to_geotiff(options.map, nodata=0, cog=True))
