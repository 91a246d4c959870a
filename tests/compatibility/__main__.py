"""Renew the snapshots of the public surface: `python -m tests.compatibility`.

It refuses to drop or narrow anything, unless it is given `--break`.
"""

import sys
from dataclasses import dataclass

import yaml

from tests.compatibility.comparing import breaks
from tests.compatibility.folders import SNAPSHOTS, read
from tests.compatibility.surfaces import SURFACES


@dataclass
class _Line:
    value: object


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, _):
        return True


def _lines(value, depth=0, fields=False):
    """`fields` is whether its keys are names, each of which gets a line."""
    if isinstance(value, dict) and value and (depth < 2 or fields or "'fields': " in repr(value)):
        return {key: _lines(each, depth + 1, key == "fields" and not fields) for key, each in value.items()}
    return _Line(value) if isinstance(value, dict | list) else value


def _on_one_line(dumper, line):
    node = dumper.represent_data(line.value)
    node.flow_style = True
    return node


_Dumper.add_representer(_Line, _on_one_line)


def main():
    now = {SNAPSHOTS / f"{name}.yaml": surface() for name, surface in SURFACES.items()}
    broken = [
        f"{path.stem}: {each}" for path in now if path.exists() for each in breaks(read(path), now[path])
    ]
    if broken and "--break" not in sys.argv:
        sys.exit("\n".join([*broken, "Nothing was renewed: offer these again, or add --break."]))
    for path, surface in now.items():
        path.write_text(
            yaml.dump(_lines(surface), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
        )


if __name__ == "__main__":
    main()
