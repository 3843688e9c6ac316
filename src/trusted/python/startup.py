"""Imported as each Python starts in a frozen server's virtual environment; see launch/venv.c.

It adds the frozen packages as a site folder, so that their .pth files count, and takes their code
from the file that compile.py wrote. Python's own __pycache__ cannot be part of a pinned tree.
"""

from __future__ import annotations

import _imp
import marshal
import mmap
import os
import site
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType

PACKAGES = os.readlink(os.path.join(sys.prefix, ".packages"))
COMPILED = os.path.join(sys.prefix, ".compiled")


def use_compiled() -> None:
    with open(COMPILED, "rb") as file:
        pack = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # importlib.util has this number too, but takes long to import.
    if pack[:4] != sys.modules["_frozen_importlib_external"].MAGIC_NUMBER:
        return
    index = marshal.loads(pack[int.from_bytes(pack[4:12], "big") :])
    from_source = SourceFileLoader.get_code
    prefix = PACKAGES + "/"

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # A subclass may rewrite the source, as type checkers do.
        is_ours = type(self) is SourceFileLoader and self.path.startswith(prefix)
        place = index.get(self.path[len(prefix) :]) if is_ours else None
        if not place:
            return from_source(self, fullname)
        code: CodeType = marshal.loads(pack[place[0] : place[1]])
        _imp._fix_co_filename(code, self.path)  # type: ignore[attr-defined]
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


if os.path.exists(COMPILED) and not sys.flags.optimize:
    use_compiled()
site.addsitedir(PACKAGES)
