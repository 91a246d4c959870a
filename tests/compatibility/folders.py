"""A folder as one YAML file, which keeps what git would not: empty folders, modes and times."""

import os
from pathlib import Path

import yaml

STORED, SNAPSHOTS = (Path(__file__).parent / name for name in ("stored", "snapshots"))
VERSIONS = sorted(path.name for path in STORED.glob("[0-9]*"))


def read(path):
    return yaml.load(path.read_text(), yaml.CSafeLoader)


def write(path, value):
    path.write_text(yaml.safe_dump(value, allow_unicode=True, width=200))


def pack(folder, leave=()):
    packed = {}
    for path in sorted(folder.rglob("*")):
        name, status = str(path.relative_to(folder)), path.lstat()
        if any(part in leave for part in name.split("/")):
            continue
        if path.is_file():
            content = path.read_bytes()
            text = content.isascii() and b"\0" not in content
            facts = {"mode": f"{status.st_mode & 0o777:o}", "mtime": status.st_mtime_ns}
            packed[name] = facts | {"content": content.decode() if text else content}
        elif path.is_dir() and not any(path.iterdir()):
            packed[name] = None
    return packed


def unpack(packed, folder):
    for name, file in packed.items():
        path = folder / name
        (path.parent if file else path).mkdir(parents=True, exist_ok=True)
        if file:
            path.write_bytes(
                file["content"].encode() if isinstance(file["content"], str) else file["content"]
            )
            path.chmod(int(file["mode"], 8))
            os.utime(path, ns=(file["mtime"],) * 2)


def lost(old, new, place=""):
    """The places of all that `old` has and `new` has not, or has otherwise."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [
            each for n, pair in enumerate(zip(old, new, strict=True)) for each in lost(*pair, f"{place}[{n}]")
        ]
    return [] if old == new else [f"{place}: {old!r} is now {new!r}"]
