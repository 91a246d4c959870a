"""NVIDIA cards, through NVML or from saved `nvidia-smi` output."""
