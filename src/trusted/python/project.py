"""Reads what `uv run` would: a project, a script's inline metadata, and files of requirements.

usage: project.py COPY SCRIPT LOCKED LOCAL...

It runs in the installer's sandbox, in the tree. COPY holds the pinned manifests, each under its
absolute path. SCRIPT is the script that is run and LOCKED the folder of the lock that uv has
exported to ../lock.txt; either may be empty. Each LOCAL is a project with no lock, or a file of
requirements. It writes ../needs.txt and ../paths.txt, and leaves in ../lock.txt only what is from
an index.

A local project is not built. It gets what an editable install would give it: its folder on the
search path, its metadata and its programs. So no build backend runs, and none has to be pinned.
"""

import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

Table = dict[str, Any]

COPY = os.path.abspath(sys.argv[1])
NAME = r"[A-Za-z0-9_][A-Za-z0-9._-]*"
needs: list[str] = []
paths: list[str] = []


def read(path: str) -> str:
    if not os.path.isfile(COPY + path):
        sys.exit(f"{path} is needed, but is no part of the pinned code; add its folder with --code")
    return Path(COPY + path).read_text("utf-8-sig")


def parse(text: str, path: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"{path}: {error}")


def at(table: Any, keys: str) -> Any:
    for key in keys.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def need(requirements: list[str] | None, settings: Table, path: str) -> None:
    # On an index, the name of a package that comes from elsewhere may be a stranger's.
    if at(settings, "tool.uv.sources"):
        sys.exit(f"{path} has [tool.uv.sources] and no lock; run `uv lock`, and pin it again")
    for requirement in requirements or []:
        if not re.fullmatch(NAME + r"[\w .,;<>=!~*+()\[\]'\"-]*", requirement.strip()):
            sys.exit(f"{path}: {requirement} is not from an index, so it cannot be pinned")
        needs.append(requirement.strip())


def search_folders(folder: str, settings: Table) -> list[str]:
    """Where each common build backend is told that the modules are, or else looks for them."""
    hatch = at(settings, "tool.hatch.build.targets.wheel.packages") or []
    told = [
        (at(settings, "tool.setuptools.package-dir") or {}).get(""),
        *(at(settings, "tool.setuptools.packages.find.where") or []),
        *(os.path.dirname(package) for package in hatch),
        *(package.get("from", "") for package in at(settings, "tool.poetry.packages") or []),
        at(settings, "tool.uv.build-backend.module-root"),
        at(settings, "tool.pdm.build.package-dir"),
    ]
    usual = "src" if os.path.isdir(f"{COPY}{folder}/src") else ""
    below = [one for one in told if one is not None] or [usual]
    return [os.path.normpath(os.path.join(folder, one)) for one in below]


def add_program(name: str, target: str, path: str) -> None:
    found = re.fullmatch(r"\s*([\w.]+)\s*:\s*((\w+)[\w.]*)\s*(\[.*\])?", target)
    if not found or not re.fullmatch(NAME, name):
        sys.exit(f"{path}: the program {name} is not given as MODULE:FUNCTION")
    Path("bin").mkdir(exist_ok=True)
    Path("bin", name).write_text(
        f"#!/usr/bin/env python3\nimport sys\nfrom {found[1]} import {found[3]}\n"
        f'if __name__ == "__main__":\n    sys.exit({found[2]}())\n'
    )


def install(folder: str, settings: Table) -> None:
    project = settings.get("project", {})
    name, version = project.get("name", ""), project.get("version", "0")
    if not re.fullmatch(NAME, name) or not re.fullmatch(r"[\w.+!-]+", version):
        sys.exit(f"{folder}/pyproject.toml has no usable name and version under [project]")
    groups = {**project.get("entry-points", {}), "console_scripts": project.get("scripts", {})}
    points = "".join(
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in members.items())
        for group, members in groups.items()
    )
    info = Path(f"{re.sub(r'[-.]+', '_', name).lower()}-{version}.dist-info")
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(points, "utf-8")
    (info / "RECORD").write_text("")
    for program, target in groups["console_scripts"].items():
        add_program(program, target, f"{folder}/pyproject.toml")
    paths.extend(search_folders(folder, settings))


def settings_of(folder: str) -> Table:
    return parse(read(f"{folder}/pyproject.toml"), f"{folder}/pyproject.toml")


def add_unlocked(folder: str) -> None:
    settings = settings_of(folder)
    if "dependencies" in (at(settings, "project.dynamic") or []):
        sys.exit(f"{folder} has dynamic dependencies and no lock; run `uv lock`, and pin it again")
    need(at(settings, "project.dependencies"), settings, f"{folder}/pyproject.toml")
    if "project" in settings and ("build-system" in settings or at(settings, "project.scripts")):
        install(folder, settings)


def add_locked(root: str) -> None:
    kept = []
    for line in Path("../lock.txt").read_text("utf-8").splitlines(keepends=True):
        if local := re.match(r"(?:-e )?([./].*?)(?: ;.*)?$", line):
            folder = os.path.normpath(os.path.join(root, local[1]))
            install(folder, settings_of(folder))
        else:
            kept.append(line)
    Path("../lock.txt").write_text("".join(kept), "utf-8")


def add_script(path: str) -> None:
    """PEP 723."""
    block = re.search(r"^# /// script$\n((?:^#(?:| .*)$\n)+?)^# ///$", read(path), re.MULTILINE)
    if block:
        settings = parse(re.sub(r"^# ?", "", block[1], flags=re.MULTILINE), path)
        need(settings.get("dependencies"), settings, path)


def add_requirements(path: str) -> None:
    lines = read(path).replace("\\\n", " ").splitlines()
    bare = (re.sub(r"(^|\s)#.*|\s--hash=\S+", "", line).strip() for line in lines)
    need([line for line in bare if line], {}, path)


def main(script: str, locked: str, *local: str) -> None:
    if locked:
        add_locked(locked)
    elif script:
        add_script(script)
    for path in local:
        (add_requirements if os.path.isfile(COPY + path) else add_unlocked)(path)
    Path("../needs.txt").write_text("".join(f"{one}\n" for one in needs), "utf-8")
    Path("../paths.txt").write_text("".join(f"{one}\n" for one in dict.fromkeys(paths)), "utf-8")


try:
    main(*sys.argv[2:])
except (AttributeError, TypeError, UnicodeError) as error:
    sys.exit(f"a manifest is not as Python's packaging standards have it: {error}")
