"""Reads the user's settings for Cargo's registries, and lets Cargo build offline without their secrets."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairpass.environments import logins
from fairpass.environments.steps import DOWNLOADS, RegistrySettings

HOME = f"{DOWNLOADS}/cargo"

_CRATES = f"{HOME}/crates"
_WANTED = re.compile(r"CARGO_(?:REGISTRIES_(?!CRATES_IO_TOKEN)|HTTP_(?!CAINFO))")
_SETS_AN_ADDRESS = re.compile(r'"registries"\.(".*")\."index"|"source"\.(".*")\."registry"')

# Cargo finds a download by a hash of its registry's address, so offline runs need the user's sources too.
BEFORE_FETCHING = f"""mkdir -p {HOME}
[ ! -f ~/cargo.toml ] || cp ~/cargo.toml {HOME}/config.toml"""
# An address with a secret is masked after the fetch, which changes its hash. So its crates become a
# directory source, which needs no address. Its index and archives go, since compression hides a secret.
AFTER_FETCHING = f"""for host in ${{FAIRPASS_SECRET_HOSTS-}}; do (
    cp ~/offline.toml {HOME}/config.toml; mkdir -p {_CRATES}; shopt -s nullglob nocaseglob
    for file in {HOME}/registry/cache/"$host"-*/*.crate; do
        crate=${{file/\\/cache\\//\\/src\\/}}; crate=${{crate%.crate}}; sum=$(sha256sum <"$file" | cut -c -64)
        printf '{{"files": {{}}, "package": "%s"}}' "$sum" >"$crate/.cargo-checksum.json"
        ln -sf "$crate" {_CRATES}
    done
    rm -rf {HOME}/registry/{{cache,index}}/"$host"-*
); done"""


def user_settings() -> RegistrySettings:
    """Return the user's mirrors and other registries. The token for crates.io is left out."""
    home = Path(os.environ.get("CARGO_HOME") or "~/.cargo").expanduser()
    settings, credentials = (_toml_in(home, name) for name in ("config", "credentials"))
    variables = {name: value for name, value in os.environ.items() if _WANTED.match(name)}
    lines = dict(_flattened({name: settings.get(name, {}) for name in ("source", "registries", "http")}))
    tokens = _flattened({"registries": credentials.get("registries", {})})
    lines |= {key: value for key, value in tokens if key.endswith('."token"')}
    lines.pop('"http"."cainfo"', None)
    for key in [key for key in lines if key.endswith('."token"')]:
        name = key.split('"')[3].upper().replace("-", "_")
        variables.setdefault(f"CARGO_REGISTRIES_{name}_TOKEN", lines.pop(key))
    for name in list(variables):
        if found := re.fullmatch(r"CARGO_REGISTRIES_(\w+)_INDEX", name):
            lines[f'"registries"."{found[1].lower().replace("_", "-")}"."index"'] = variables.pop(name)
    texts = [value for value in [*lines.values(), *variables.values()] if isinstance(value, str)]
    secrets = [value for name, value in variables.items() if name.endswith("_TOKEN")]
    variables |= {"CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS": "cargo:token"} if secrets else {}
    files = {"cargo.toml": _as_toml(lines)} if lines else {}
    if hidden := _on_hosts_with_secrets(lines):
        variables["FAIRPASS_SECRET_HOSTS"] = " ".join(sorted(set(map(_host_of, hidden))))
        files["offline.toml"] = _as_toml(_replacing(hidden) | lines)
    return RegistrySettings(variables, files, secrets, texts)


def _on_hosts_with_secrets(lines: dict[str, Any]) -> dict[str, str]:
    """Map the addresses on each such host to their quoted names. Cargo allows one source for an address."""
    settings = filter(None, map(_SETS_AN_ADDRESS.fullmatch, sorted(lines)))
    names = {str(lines[found[0]]): found[1] or found[2] for found in settings}
    hosts = {_host_of(one) for one in names if logins.tokens_in([one]) or logins.secrets_in([one])}
    return {address: name for address, name in names.items() if _host_of(address) in hosts}


def _replacing(names: dict[str, str]) -> dict[str, str]:
    """Return the settings that put the folder of crates in the place of these addresses."""
    lines = {'"source"."fairpass"."directory"': _CRATES}
    for address, name in names.items():
        lines |= {f'"source".{name}."registry"': address, f'"source".{name}."replace-with"': "fairpass"}
    return lines


def _host_of(address: str) -> str:
    return "".join(re.findall(r"://(?:[^/]*@)?([\w.-]+)", address)[:1])


def _toml_in(home: Path, name: str) -> dict[str, Any]:
    for file in (home / name, home / f"{name}.toml"):
        with suppress(OSError, ValueError):
            return tomllib.loads(file.read_text("utf-8-sig"))
    return {}


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = prefix + json.dumps(name)
        yield from _flattened(value, f"{key}.") if isinstance(value, dict) else [(key, value)]


def _as_toml(lines: dict[str, Any]) -> bytes:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in lines.items()).encode()
