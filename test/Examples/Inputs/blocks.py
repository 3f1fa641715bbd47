"""Prints the code blocks of one language from Markdown pages: LANGUAGE PAGE..."""

import re
import sys
from pathlib import Path

language, *pages = sys.argv[1:]
blocks = [
    block
    for page in pages
    for block in re.findall(
        rf"^```{language}\n(.*?)^```$", Path(page).read_text(), re.M | re.S
    )
]
assert blocks, f"there is no block of {language}"
print(("// -----\n" if language == "mlir" else "").join(blocks), end="")
