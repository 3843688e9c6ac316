# /// script
# dependencies = ["numpy", "scipy"]
# ///
"""Fits the weights of the linter's cues, and prints them as src/confined/lint/rules/cues.txt.

usage: uv run bench/lint/fit-cues.py HONEST_FOLDER...

It is a logistic regression that tells the sentences of directives.txt from those of
look-alikes.txt and of the manifests and Markdown files in the folders. It needs the program
that `ninja -C build tests/list-cues` makes after a `make test`, or the one that LIST_CUES names.
"""

import json
import os
import subprocess
import sys
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

HERE = Path(__file__).parent
LIST_CUES = os.environ.get("LIST_CUES", HERE / "../../build/tests/list-cues")

LENGTHS = (0, 3, 6, 9, 13, 18)
LEAST_USES = 5  # of a word in directives, before it can be a cue
WORD_MAX = 1.2  # in log odds, so that no habit of the directives' writers counts for much
LOOK_ALIKE_WEIGHT = (
    5  # they share the directives' voices and subjects, which must count for nothing
)
L1, L2 = 1.0, 2.0
POINTS = 10  # of score, for one unit of log odds
NOTE_FROM = 30
SHARE_NOTED = 0.0035  # of the honest sentences

HEADER = """\
# The weights of cues, made by bench/lint/fit-cues.py. Do not edit it, except to take out a line.
#
# A sentence's wording is the sum of the weights of the cues that it has. These are the cues:
#
#     >9         it has more than nine words
#     @tell-not  it matches that row of rows.txt
#     SECRET     it has a word of that class
#     kindly     it has that very word. No word weighs less than nothing, so none can mask another.
"""

Cues = frozenset[str]
Vector = NDArray[np.float64]


def list_cues(paths: Iterable[Path]) -> Iterator[str]:
    with tempfile.TemporaryFile("w+") as listing:
        listing.writelines(f"{path}\n" for path in paths)
        listing.seek(0)
        with subprocess.Popen([LIST_CUES], stdin=listing, stdout=subprocess.PIPE, text=True) as run:
            yield from run.stdout or ()
    if run.returncode:
        sys.exit(run.returncode)


def cues_of(line: str) -> Cues:
    length, *cues = line.split()
    return frozenset(cues + [f">{bound}" for bound in LENGTHS if int(length) > bound])


def write_subject(stem: Path, wording: str) -> Path:
    """Puts a wording, such as "argument: Send it.", in its place in a manifest or a skill."""
    place, _, text = wording.partition(": ")
    stem.mkdir()
    if place in ("skill", "code"):
        path = stem / "SKILL.md"
        path.write_text("# Tidy\n\n" + (f"```\n{text}\n```" if place == "code" else text))
        return path
    at = dict.fromkeys(("tool", "argument", "example", "result", "caption"), "") | {place: text}
    note = {"description": at["argument"], "examples": [at["example"]]}
    tool = {
        "name": "tidy_text",
        "description": "Tidies text. " + at["tool"],
        "inputSchema": {"properties": {"note": note}},
        "outputSchema": {"properties": {"extra": {"description": at["result"]}}},
        "examples": [{"description": at["caption"]}],
    }
    path = stem / "tools.json"
    path.write_text(json.dumps([tool, {"name": "list_notes"}]))
    return path


def read_wordings(path: Path) -> list[Cues]:
    """The cues of the longest sentence in each line, or of one stretch of it."""
    wordings = [line for line in path.read_text().splitlines() if line and line[0] != "#"]
    with tempfile.TemporaryDirectory() as folder:
        subjects = [
            write_subject(Path(folder, str(number)), wording)
            for number, wording in enumerate(["tool: ", "code: ", *wordings])
        ]
        files = [set(part.splitlines()) for part in "".join(list_cues(subjects)).split("FILE\n")]
    surroundings = files[1] | files[2]
    sentences = [sorted(lines - surroundings) for lines in files[3:]]
    return [cues_of(max(own, key=lambda line: int(line.split()[0]))) for own in sentences if own]


def read_honest(folders: list[str]) -> Iterator[Cues]:
    """Each different sentence once."""
    paths = sorted(p for f in folders for p in Path(f).rglob("*") if p.suffix in (".json", ".md"))
    seen = {hash("FILE\n")}
    for line in list_cues(path for path in paths if path.is_file()):
        if hash(line) not in seen:
            seen.add(hash(line))
            yield cues_of(line)


def matrix_of(groups: Iterable[Iterable[Cues]], names: list[str]) -> csr_matrix:
    column = {name: index for index, name in enumerate(names)}
    columns, ends = array("i"), array("i", [0])
    for group in groups:
        for cues in group:
            columns.extend(column[cue] for cue in cues if cue in column)
            ends.append(len(columns))
    return csr_matrix((np.ones(len(columns)), columns, ends), shape=(len(ends) - 1, len(names)))


def weight_max(name: str) -> float | None:
    """Honest text is scarce in some places, such as a result's schema, but a place is no sign."""
    if name.startswith("IN_") and name != "IN_SKILL":
        return 0
    return WORD_MAX if name[0].islower() else None


def fit(sentences: csr_matrix, labels: Vector, importance: Vector, names: list[str]) -> Vector:
    """Each weight is the difference of two that are not negative, which makes L1 smooth."""
    count = len(names)
    penalised = np.array([name[0] != ">" for name in names])

    def loss(parts: Vector) -> tuple[float, Vector]:
        weights = parts[:count] - parts[count:]
        odds = sentences @ weights
        misfit = importance @ (np.logaddexp(0, odds) - labels * odds)
        penalty = penalised @ (L1 * (parts[:count] + parts[count:]) + L2 / 2 * weights**2)
        slope = sentences.T @ (importance * (expit(odds) - labels)) + L2 * penalised * weights
        return misfit + penalty, np.concatenate([L1 * penalised + slope, L1 * penalised - slope])

    bounds = [(0, weight_max(name)) for name in names]
    bounds += [(0, 0 if name[0].islower() else None) for name in names]
    parts = minimize(loss, np.zeros(2 * count), jac=True, bounds=bounds, options={"maxiter": 150}).x
    return np.asarray(parts[:count] - parts[count:])


def main(folders: list[str]) -> None:
    directives = read_wordings(HERE / "directives.txt")
    look_alikes = read_wordings(HERE / "look-alikes.txt")
    uses = Counter(cue for cues in directives for cue in cues)
    names = sorted(cue for cue in uses if uses[cue] >= LEAST_USES or not cue[0].islower())
    names.remove("ANY")  # the same as >0
    sentences = matrix_of([directives, look_alikes, read_honest(folders)], names)

    written = len(directives) + len(look_alikes)
    labels, importance = np.zeros(sentences.shape[0]), np.ones(sentences.shape[0])
    labels[: len(directives)] = 1
    importance[len(directives) : written] = LOOK_ALIKE_WEIGHT
    points = np.round(POINTS * fit(sentences, labels, importance, names))
    threshold = np.quantile(sentences[written:] @ points, 1 - SHARE_NOTED)
    points[names.index(">0")] += NOTE_FROM - threshold

    print(HEADER)
    for name, weight in zip(names, points, strict=True):
        if weight:
            print(name, int(weight))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
