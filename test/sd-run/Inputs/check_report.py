"""Checks the output of `sd-run tune --json` on the emulator, and lists it."""

import json
import sys

report = json.load(sys.stdin)
assert report["device"] == "emulator"
assert report["measured"] is False
assert report["best"] in report["candidates"]
assert report["best"]["status"] == "ok"
for candidate in report["candidates"]:
    assert candidate["origin"] == "builtin"
    assert candidate["us"] is None
    print(candidate["status"], candidate.get("plan", "-"), candidate["config"])
