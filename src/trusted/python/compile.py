"""Compiles the modules below the current folder into one file, which startup.py reads.

It runs in the installer's sandbox, and imports none of them. The file holds Python's magic number,
the place of the index, each module's code, and then the index.
"""

from __future__ import annotations

import marshal
import os
import sys
import warnings
from collections.abc import Iterator
from importlib.util import MAGIC_NUMBER


def modules() -> Iterator[str]:
    for folder, below, names in os.walk("."):
        # Some packages ship more tests than code, and the file is hashed at each start.
        below[:] = sorted(set(below) - {"tests", "__pycache__"})
        for name in sorted(names):
            path = os.path.join(folder, name)[len("./") :]
            if name.endswith(".py") and not os.path.islink(path):
                yield path


def main(destination: str) -> None:
    warnings.simplefilter("ignore")
    index: dict[str, tuple[int, int]] = {}
    with open(destination, "xb") as out:
        out.write(MAGIC_NUMBER + bytes(8))
        for path in modules():
            try:
                with open(path, "rb") as source:
                    code = marshal.dumps(compile(source.read(), path, "exec", dont_inherit=True))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue  # Python will say so if the module is ever imported.
            index[path] = (out.tell(), out.tell() + len(code))
            out.write(code)
        place = out.tell()
        marshal.dump(index, out)
        out.seek(len(MAGIC_NUMBER))
        out.write(place.to_bytes(8, "big"))


main(sys.argv[1])
