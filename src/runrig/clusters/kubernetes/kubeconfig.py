"""Check a kubeconfig that is handed to the server. Only an address and embedded credentials are taken."""

import ssl
from typing import Any

from lightkube.config.client_adapter import ConnectionParams
from lightkube.config.kubeconfig import KubeConfig
from pydantic import ConfigDict, Field, HttpUrl, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError

from runrig.kube.api import Json
from runrig.model.base import Model, explain, shorten
from runrig.model.errors import Invalid

_CURE = "Make one that will do with `runrig clusters kubeconfig > FILE`"
_MAX_DEPTH = 16
_REFUSED = {
    "exec": "names a program to run",
    "auth-provider": "names a program to run",
    "tokenFile": "names a file on the server",
    "client-certificate": "names a file on the server",
    "client-key": "names a file on the server",
    "certificate-authority": "names a file on the server",
    "insecure-skip-tls-verify": "would send its credentials to whoever answers",
    "proxy-url": "goes through a proxy",
    "tls-server-name": "checks the certificate against another name",
    "as": "acts as someone else",
}
_CREDENTIALS = ("token", "client-certificate-data", "client-key-data")


class _Entry(Model):
    name: str
    cluster: dict[str, Any] = Field(default_factory=dict)
    user: dict[str, Any] = Field(default_factory=dict)
    context: dict[str, Any] = Field(default_factory=dict)


class _File(Model):
    model_config = ConfigDict(hide_input_in_errors=True)

    clusters: list[_Entry]
    users: list[_Entry]
    contexts: list[_Entry]
    current: str | None = Field(None, alias="current-context")


def _parse(text: str) -> _File:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = _MAX_DEPTH
    try:
        return _File.model_validate(yaml.load(text))
    except ValidationError as error:
        cause = explain([error.errors()[0] | {"input": "..."}])  # What was there may be a secret.
    except MarkedYAMLError as error:
        cause = f"line {(error.problem_mark or error.context_mark).line + 1} is not valid YAML"
    except Exception:  # The library lets through whatever making a value raised.
        cause = "it is not YAML text"
    raise Invalid(f"this is not a kubeconfig ({cause}). {_CURE}")


def _entry(entries: list[_Entry], name: object, noun: str) -> Json:
    for entry in entries:
        if entry.name == name:
            return dict(getattr(entry, noun))
    raise Invalid(
        f"the kubeconfig has no {noun} named {shorten(name if isinstance(name, str) else '')}. {_CURE}"
    )


def essentials(text: str) -> Json:
    """A kubeconfig of the current context alone. Other contexts, and their secrets, are not kept."""
    file = _parse(text)
    if not file.current and len(file.contexts) != 1:
        raise Invalid("the kubeconfig has no current context: choose one with `kubectl config use-context`")
    context = _entry(file.contexts, file.current or file.contexts[0].name, "context")
    cluster, user = (
        _entry(file.clusters, context.get("cluster"), "cluster"),
        _entry(file.users, context.get("user"), "user"),
    )
    for field, harm in _REFUSED.items():
        if cluster.get(field) or user.get(field):
            raise Invalid(f"this kubeconfig {harm} ({field}), which the server does not allow. {_CURE}")
    kept = {
        "current-context": "runrig",
        "contexts": [{"name": "runrig", "context": {"cluster": "runrig", "user": "runrig"}}],
        "clusters": [
            {"name": "runrig", "cluster": _texts(cluster, ("server", "certificate-authority-data"))}
        ],
        "users": [{"name": "runrig", "user": _texts(user, _CREDENTIALS)}],
    }
    _check(kept, _texts(cluster, ("server",)).get("server", ""), _texts(user, _CREDENTIALS))
    return kept


def _texts(entry: Json, fields: tuple[str, ...]) -> dict[str, str]:
    """A long value may have been wrapped, and none of these has spaces of its own."""
    return {
        field: "".join(entry[field].split())
        for field in fields
        if isinstance(entry.get(field), str) and entry[field]
    }


def _check(config: Json, server: str, credentials: dict[str, str]) -> None:
    try:
        url = HttpUrl(server)
    except ValidationError:
        url = None
    if not url or url.scheme != "https" or url.username:
        raise Invalid(f"the kubeconfig's server is not an https:// address. {_CURE}")
    token, pair = credentials.get("token", ""), credentials.keys() - {"token"}
    if not (token or pair) or len(pair) == 1 or not (token.isascii() and token.isprintable()):
        raise Invalid(f"the kubeconfig's user has neither a token nor a certificate with its key. {_CURE}")
    try:
        single = KubeConfig.from_dict(config).get()
        assert single
        ConnectionParams(trust_env=False).httpx_params(single)
    except (ssl.SSLError, ValueError):
        raise Invalid(f"a certificate or key in the kubeconfig is damaged. {_CURE}") from None
