"""Compares the JSON of `explain` with that of `tune --budget 0`."""

import json
import sys
from pathlib import Path

why, tuned = (json.loads(Path(name).read_text()) for name in sys.argv[1:])
assert len(why["features"]) == 36
energies = [one["energy"] for one in why["ranking"] if not one["hopeless"]]
assert len(energies) > 2 and energies == sorted(energies)
for one in why["ranking"]:
    assert one["contributions"].keys() == why["features"].keys()
    assert abs(one["bias"] + sum(one["contributions"].values()) - one["energy"]) < 1e-9
assert not tuned["measured"] and tuned["best"]["us"] is None
assert [one["config"] for one in tuned["candidates"]] == [why["choice"]]
