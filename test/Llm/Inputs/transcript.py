"""Prints a transcript whose replies are the arguments."""

import json
import sys

for reply in sys.argv[1:]:
    print(
        json.dumps({"format": "sparseditto-transcript", "version": 1, "reply": reply})
    )
