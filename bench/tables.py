#!/usr/bin/env python3
"""Brings the tables and plots of docs/results.md up to date with bench/results.

A table follows a line `<!-- report FILE... N -->`, and is the Nth that
`sd-run report` prints for those files. The output goes to docs, or to the given
folder.
"""

import functools
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TABLE = r"(?:^\|.*\n)+"
PLOTS = {
    "h100-startup": "nvidia-h100-80gb-hbm3-f32-startup",
    "h100": "nvidia-h100-80gb-hbm3-f32-speedup",
}


def main() -> None:
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs"
    with tempfile.TemporaryDirectory() as plots:

        @functools.cache
        def report(names: str) -> str:
            files = [ROOT / f"bench/results/{name}.tsv" for name in names.split()]
            folder = Path(plots, names)
            return subprocess.check_output(
                ["sd-run", "report", *files, "-o", folder], text=True
            )

        def fill(marked: re.Match[str]) -> str:
            tables = re.findall(TABLE, report(marked[2]), re.M)
            return f"{marked[1]}{tables[int(marked[3]) - 1]}"

        page = (ROOT / "docs/results.md").read_text()
        marker = rf"^(<!-- report (.+) (\d+) -->\n\n){TABLE}"
        (out / "plots").mkdir(parents=True, exist_ok=True)
        (out / "results.md").write_text(re.sub(marker, fill, page, flags=re.M))
        for name, plot in PLOTS.items():
            report(name)
            shutil.copy(Path(plots, name, f"{plot}.svg"), out / f"plots/{name}.svg")


if __name__ == "__main__":
    main()
