"""What a newer surface no longer offers. It may take more and give more, but not less."""

from tests.compatibility.surfaces import LEAST, MOST


def breaks(old, new):
    found = []
    for section in ("takes", "gives", "calls"):
        for name, was in old.get(section, {}).items():
            if (now := new[section].get(name)) is None:
                found.append(f"{name}: it is gone")
            elif section == "calls":
                found += [f"{name}: {each}" for each in _of_call(was, now)]
            else:
                shapes = _Shapes(old.get("shapes", {}), new.get("shapes", {}), section == "takes")
                found += shapes.compare(was, now, name)
    return found


class _Shapes:
    def __init__(self, old, new, taken):
        self._old, self._new, self._taken, self._within = old, new, taken, []

    def compare(self, old, new, place):
        if (pair := (old.get("ref"), new.get("ref"))) in self._within and any(pair):
            return []
        self._within.append(pair)
        found = list(self._compare(_whole(old, self._old), _whole(new, self._new), place))
        self._within.pop()
        return found

    def _compare(self, old, new, place):
        wide, narrow = (new, old) if self._taken else (old, new)
        if narrow.get("nullable") and not wide.get("nullable") and wide.keys() & {"type", "any"}:
            yield f"{place}: it {'may no longer' if self._taken else 'may now'} be null"
        if self._taken and new.get("required") and not old.get("required"):
            yield f"{place}: it is now required"
        if self._taken and "default" in old and old["default"] != new.get("default"):
            yield f"{place}: its default was {old['default']!r}"
        if "any" in old or "any" in new:
            for was in _options(old):
                tries = [self.compare(was, now, place) for now in _options(new)]
                if self._taken and all(tries):
                    yield from min(
                        tries, key=lambda found: (any("its type" in each for each in found), len(found))
                    )
            for now in () if self._taken else _options(new):
                yield from min((self.compare(was, now, place) for was in _options(old)), key=len)
            return
        kinds = narrow.get("type"), wide.get("type")
        if kinds[1] not in (None, kinds[0]) and kinds != ("integer", "number"):
            yield f"{place}: its type was {old.get('type', 'any')}"
            return
        if "enum" in new and (self._taken or "enum" in old):
            for value in old.get("enum", ["anything else"]):
                if value not in new["enum"]:
                    yield f"{place}: it can no longer be {value!r}"
        if self._taken:
            yield from (f"{place}: {each}" for each in _tighter(old, new))
        for key in ("items", "values", "keys"):
            if key in old or key in new:
                yield from self.compare(old.get(key, {}), new.get(key, {}), f"{place}[]")
        were, are = old.get("fields", {}), new.get("fields", {})
        for name in were:
            if name in are:
                yield from self.compare(were[name], are[name], f"{place}.{name}")
            else:
                yield f"{place}.{name}: it is gone"
        for name in are:
            if self._taken and name not in were and are[name].get("required"):
                yield f"{place}.{name}: it is new, and required"


def _whole(shape, shared):
    return (
        shared[shape["ref"]] | {key: each for key, each in shape.items() if key != "ref"}
        if "ref" in shape
        else shape
    )


def _options(shape):
    return shape.get("any") or [
        {k: v for k, v in shape.items() if k not in ("required", "default", "nullable")}
    ]


def _tighter(old, new):
    for key in (*LEAST, *MOST):
        if key in new and (key not in old or (new[key] > old[key] if key in LEAST else new[key] < old[key])):
            yield f"its {key} is now {new[key]}"
    if new.get("pattern") not in (None, old.get("pattern")):
        yield f"it must now match {new['pattern']}"
    for rule in new.get("rules", ()):
        # One that names a new field is taken to be about that field.
        added = new.get("fields", {}).keys() - old.get("fields", {}).keys()
        if rule not in old.get("rules", ()) and not any(f".{name}" in rule for name in added):
            yield f"it has a new rule, {rule}"


def _parsed(words):
    """Those that go by place, and those that go by name. Each is a name, its choices and its default."""
    placed, named = [], {}
    for at, word in enumerate(words):
        head, optional, default = word.partition("=")
        name, _, choices = head.partition(":")
        parameter = name, {*choices.split("|")} - {""}, default if optional else None
        if word in ("*", "/"):
            continue
        if name.startswith("*"):
            named[name[: name.count("*")]] = name, set(), ""
            continue
        if "*" not in words[:at]:
            placed.append(parameter)
        if "/" not in words[at:]:
            named[name] = parameter
    return placed, named


def _of_call(old, new):
    (were, called), (are, named) = _parsed(old), _parsed(new)
    pairs = [(was, are[at] if at < len(are) else None) for at, was in enumerate(were)]
    pairs += [(was, named.get(key)) for key, was in called.items()]
    found = []
    for (name, choices, default), now in pairs:
        if not now:
            found.append(f"{name} is gone, or can no longer be given as it was")
        elif name in called and now[0] != name and not name.startswith("*"):
            found.append(f"{name} has lost its place to {now[0]}")
        elif default is not None and now[2] != default:
            found.append(
                f"{name} is now required" if now[2] is None else f"the default of {name} was {default}"
            )
        elif now[1] and not (choices and choices <= now[1]):
            found.append(f"{name} has fewer choices")
    added = [*are[len(were) :], *(now for key, now in named.items() if key not in called and now not in are)]
    found += [
        f"{name} is new, and required" for name, _, default in added if default is None and name not in called
    ]
    return list(dict.fromkeys(found))
