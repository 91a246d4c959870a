"""A small network that gives each pixel one of ESA WorldCover's classes."""

import torch
from torch import nn

CLASSES = {10: "trees", 20: "shrubs", 30: "grass", 40: "crops", 50: "built", 60: "bare", 70: "snow"}
CLASSES |= {80: "water", 90: "wetland", 95: "mangroves", 100: "moss"}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
REACH = 2  # How many pixels it sees to each side.

torch.set_num_threads(1)  # It is so small that more threads would only take cores from the reading.


def new_network():
    return nn.Sequential(
        nn.BatchNorm2d(4),
        nn.Conv2d(4, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, len(CLASSES), 1),
    ).to(DEVICE)


def classify(image, network):
    """An image of classes. It is worked out a block at a time, so a scene may be of any size."""
    network.eval()

    @torch.inference_mode()
    def best(block):
        return network(torch.from_numpy(block)[None].to(DEVICE)).argmax(1).cpu()

    numbers = image.map_blocks(best, "number", "uint8", margin=REACH)
    return numbers.remap(list(range(len(CLASSES))), list(CLASSES)).toUint8().rename("cover")
