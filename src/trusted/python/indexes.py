"""Prints the user's package indexes and their credentials as JSON, the default index first.

usage: indexes.py UV uv|pip

It runs outside any sandbox, from the home folder, so it reads only the user's own settings. With
`pip`, an index that pip's settings name counts in place of uv's.
"""

from __future__ import annotations

import base64
import configparser
import json
import netrc
import os
import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

UV = sys.argv[1]
RESOLVE_NOTHING = [UV, "pip", "compile", "--offline", "--python", sys.executable, "-"]


def ask(command: list[str], question: str = "") -> str:
    done = subprocess.run(command, input=question, stdout=subprocess.PIPE, text=True, check=False)
    return done.stdout


def uv_indexes() -> list[str]:
    """uv prints the indexes that it would use at the head of a resolution, even of nothing."""
    head = ask([*RESOLVE_NOTHING, "--emit-index-url"])
    return re.findall(r"^--(?:extra-)?index-url (\S+)", head, re.MULTILINE)


def pip_indexes() -> list[str]:
    settings = configparser.RawConfigParser(strict=False)
    own = os.environ.get("XDG_CONFIG_HOME") or ".config"
    files = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", ".pip/pip.conf", f"{own}/pip/pip.conf"]
    settings.read([*files, os.environ.get("PIP_CONFIG_FILE", "")])

    def urls(key: str) -> list[str]:
        value = os.environ.get("PIP_" + key.upper().replace("-", "_"), "")
        for section in "install", "global":
            value = value or settings.get(section, key, fallback="")
        return value.split()

    default, extra = urls("index-url"), urls("extra-index-url")
    return (default or uv_indexes()[:1]) + extra if default or extra else uv_indexes()


def from_variables(url: str) -> tuple[str, str] | None:
    """UV_INDEX_NAME_PASSWORD is for the index of that name, which only uv's settings dump gives."""
    if not any(re.fullmatch(r"UV_INDEX_\w+_(USERNAME|PASSWORD)", name) for name in os.environ):
        return None
    for index in ask([*RESOLVE_NOTHING, "--show-settings"]).split("Index {"):
        found = re.search(r'IndexName\(\s*"(.*?)".*?given: Some\(\s*"(.*?)"', index, re.DOTALL)
        if found and without_login(found[2]).rstrip("/") == url.rstrip("/"):
            prefix = "UV_INDEX_" + re.sub(r"\W", "_", found[1]).upper()
            user = os.environ.get(f"{prefix}_USERNAME", "")
            password = os.environ.get(f"{prefix}_PASSWORD", "")
            if user or password:
                return user, password
    return None


def from_netrc(url: str) -> tuple[str, str] | None:
    try:
        entries = netrc.netrc(os.environ.get("NETRC") or ".netrc")
    except (OSError, netrc.NetrcParseError):
        return None  # uv goes on without it too.
    entry = entries.authenticators(urlsplit(url).hostname or "")
    return (entry[0], entry[2] or "") if entry else None


def from_login(url: str) -> tuple[str, str] | None:
    """What `uv auth login` has stored."""
    answer = ask([UV, "auth", "helper", "-q", "--protocol=bazel", "get"], json.dumps({"uri": url}))
    found = re.search(r'"Basic (\S+?)"', answer)
    if not found:
        return None
    user, _, password = base64.b64decode(found[1]).decode().partition(":")
    return user, password


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def describe(given: str) -> dict[str, str]:
    parts, url = urlsplit(given), without_login(given)
    written = unquote(parts.username or ""), unquote(parts.password or "")
    login = written if written[1] else from_variables(url) or from_netrc(url) or from_login(url)
    user, password = login or written
    return {"url": url, "user": user, "password": password}


indexes = pip_indexes() if sys.argv[2] == "pip" else uv_indexes()
print(json.dumps([describe(url) for url in indexes]))
