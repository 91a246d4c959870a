"""Build the C stand-ins for NVIDIA's libraries."""

import shutil
import subprocess
from importlib.metadata import files
from pathlib import Path

from tests.shared_data import lacking


def compile_library(source, library, *flags):
    if not shutil.which("cc"):
        lacking("a C compiler")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", *flags, "-o", library, source], check=True)


def driver_libraries(folder):
    """Build libnvidia-ml and libcuda in a folder, for LD_LIBRARY_PATH."""
    [header] = [file.locate() for file in files("nvidia-nvml-dev") if file.name == "nvml.h"]
    sources = Path(__file__).parent / "devices"
    compile_library(sources / "nvml.c", folder / "libnvidia-ml.so.1", "-isystem", header.parent)
    compile_library(sources / "cuda.c", folder / "libcuda.so.1")
    return {"LD_LIBRARY_PATH": str(folder)}
