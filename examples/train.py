"""Train one model on several nodes, and go on from a checkpoint after a preemption or a failure.

runrig run --nodes 2 --cpus 1 --retries 2 -- torchrun examples/train.py
"""

import argparse
import os
import signal
import threading
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

parser = argparse.ArgumentParser(description="Fit a linear model to made-up data.")
parser.add_argument("--steps", type=int, default=300)
parser.add_argument("--save-every", type=int, default=100)
options = parser.parse_args()

told_to_end = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: told_to_end.set())

on_cards = torch.cuda.is_available()
device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0"))) if on_cards else torch.device("cpu")
if on_cards:
    torch.cuda.set_device(device)
dist.init_process_group("nccl" if on_cards else "gloo")
rank, world = dist.get_rank(), dist.get_world_size()

model = torch.nn.Linear(8, 1).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
checkpoint, step = Path(os.environ.get("RUNRIG_OUTPUT", "."), "checkpoint.pt"), 0
if checkpoint.exists():
    saved = torch.load(checkpoint, map_location=device)
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    step = saved["step"]
together = DistributedDataParallel(model)
print(f"process {rank} of {world} starts at step {step}")


def save() -> None:
    """Under another name first, so that a kill never leaves half a checkpoint."""
    if rank == 0:
        draft = checkpoint.with_suffix(".draft")
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, draft)
        draft.replace(checkpoint)


while step < options.steps:
    inputs = torch.randn(32, 8, generator=torch.Generator().manual_seed(step * world + rank)).to(device)
    targets = inputs @ torch.arange(1.0, 9.0, device=device)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(together(inputs).squeeze(1), targets).backward()
    optimizer.step()
    step += 1
    # The signal reaches each process at another moment, and all must leave after the same step.
    ending = torch.tensor(float(told_to_end.is_set()), device=device)
    dist.all_reduce(ending)
    if ending:
        break
    if step % options.save_every == 0:
        save()

save()
weights = " ".join(f"{weight:.2f}" for weight in model.weight[0].tolist())
print(f"process {rank} ends at step {step} with weights {weights}")
dist.destroy_process_group()
raise SystemExit(0 if step >= options.steps else 128 + signal.SIGTERM)
