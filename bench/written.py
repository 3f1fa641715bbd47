#!/usr/bin/env python3
"""Times a language model's best kernels afresh against the generator's.

A matrix has a task for each of its files MATRIX.OP.jsonl.xz in the folder of
transcripts. Turns that had no GPU are in its subfolder emulator, and are counted.
"""

import argparse
import json
import lzma
import math
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

TRANSCRIPTS = Path(__file__).with_name("transcripts")
# In a verdict's advice, before the settings that were fastest.
CHOSEN = "The fastest has "


def read_turns(file: Path) -> list[dict[str, Any]]:
    with lzma.open(file) as lines:
        return [json.loads(line) for line in lines]


def fastest_source(turns: list[dict[str, Any]]) -> str:
    """Its settings are fixed at the values that were fastest."""
    right = [turn for turn in turns if turn["verdict"]["kind"] == "ok"]
    best = min(right, key=lambda turn: turn["verdict"]["us"], default=turns[-1])
    source: str = best["candidate"]
    chosen = "".join(own.partition(CHOSEN)[2] for own in best["verdict"]["advice"])
    for name, value in re.findall(r"(\w+) = (-?\d+)", chosen):
        setting = rf"^ *{name} *= *-?\d+ +in\b.*$"
        source = re.sub(setting, f"  {name} = {value} in {value}", source, flags=re.M)
    return source


def race(matrix: Path, op: str, source: str) -> tuple[float, float, float]:
    """The generator's time, the source's and the floor."""
    width = op.removeprefix("spmm")
    task = [f"--op={op}"] if width == op else ["--op=spmm", f"--width={width}"]
    command = ["sd-run", "try", str(matrix), *task, "--device=cuda", "/dev/stdin"]
    result = json.loads(subprocess.check_output(command, input=source, text=True))
    reference, (verdict,) = result["reference"], result["verdicts"]
    if verdict["kind"] != "ok":
        return reference["us"], math.nan, reference["floor_us"]
    # A source that leads is timed again, and so is the generator's kernel.
    return verdict["us"] * verdict["speedup"], verdict["us"], reference["floor_us"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", nargs="+", type=Path)
    parser.add_argument("--transcripts", type=Path, default=TRANSCRIPTS)
    options = parser.parse_args()
    print("matrix\top\tgenerator_us\twritten_us\tfloor_us\tturns")
    for matrix in options.matrices:
        name = matrix.name.split(".")[0]
        files = sorted(options.transcripts.glob(f"{name}.*.jsonl.xz"))
        if not files:
            print(f"left out {name}: it has no transcript", file=sys.stderr)
        for file in files:
            op, turns = file.name.split(".")[1], read_turns(file)
            times = race(matrix, op, fastest_source(turns))
            if (drafts := options.transcripts / "emulator" / file.name).exists():
                turns += read_turns(drafts)
            kinds = Counter(turn["verdict"]["kind"] for turn in turns).most_common()
            counts = ", ".join(f"{count} {kind}" for kind, count in kinds)
            cells = name, op, *(f"{us:.2f}" for us in times), counts
            print(*cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
