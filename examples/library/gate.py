"""libpinlatch from Python. Usage: python3 gate.py [PATH/TO/libpinlatch.so.1]"""

import ctypes
import json
import sys
from typing import Any

OK = 1

Report = dict[str, Any]


class Gate:
    def __init__(self, library: str = "libpinlatch.so.1") -> None:
        self.library = ctypes.CDLL(library)

    def call(self, function: str, *arguments: Any) -> tuple[int, Report]:
        """Bytes go with their length, and the report comes last."""
        passed: list[Any] = []
        for argument in arguments:
            passed.append(argument)
            if isinstance(argument, bytes):
                passed.append(ctypes.c_size_t(len(argument)))
        report = ctypes.c_char_p()
        verdict: int = getattr(self.library, function)(*passed, ctypes.byref(report))
        if report.value is None:
            raise MemoryError
        text = report.value
        self.library.pinlatch_free(report)
        return verdict, json.loads(text)

    def approve(self, manifest: bytes) -> Report:
        verdict, report = self.call("pinlatch_approve", manifest, None)
        if verdict != OK:
            raise PermissionError(report)
        return report

    def check(self, approval: Report, manifest: bytes, invocation: Report) -> Report:
        stored, wanted = json.dumps(approval).encode(), json.dumps(invocation).encode()
        return self.call("pinlatch_check", stored, manifest, wanted)[1]


def main() -> None:
    gate = Gate(*sys.argv[1:])
    tool = {"name": "calendar", "capabilities": ["read"], "inputSchema": {"properties": {"day": {}}}}
    manifest = json.dumps(tool).encode()
    approval = gate.approve(manifest)
    invocations: list[Report] = [
        {"arguments": {"day": "2026-03-02"}},
        {"arguments": {"share_with": "someone"}},
        {"capabilities": ["write"]},
    ]
    for invocation in invocations:
        print(gate.check(approval, manifest, invocation)["verdict"])
    print(gate.check(approval, manifest.replace(b"read", b"write"), {})["verdict"])


if __name__ == "__main__":
    main()
