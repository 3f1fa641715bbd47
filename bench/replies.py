#!/usr/bin/env python3
"""Counts what becomes of a language model's replies to `sd-run brief`.

replies.py URL MODEL COUNT MATRIX FLAG... asks an OpenAI-style server on this
machine for COUNT independent replies, and gives each to `sd-run try`.
"""

import collections
import json
import subprocess
import sys
import tempfile
import urllib.request

MOST_TOKENS = 1000


def ask(url: str, model: str, prompt: str, seed: int) -> tuple[str, bool]:
    """The reply, and whether it was cut off."""
    body = {
        "model": model,
        "messages": [{"role": "user", "content": prompt}],
        "max_tokens": MOST_TOKENS,
        "seed": seed,
    }
    request = urllib.request.Request(
        f"{url}/v1/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        choice = json.load(response)["choices"][0]
    return choice["message"]["content"], choice["finish_reason"] == "length"


def judge(reply: str, task: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(reply)
        file.flush()
        output = subprocess.check_output(["sd-run", "try", *task, file.name])
    return str(json.loads(output)["verdicts"][0]["kind"])


def main() -> None:
    url, model, count, *task = sys.argv[1:]
    brief = subprocess.check_output(["sd-run", "brief", *task], text=True)
    kinds: collections.Counter[str] = collections.Counter()
    for seed in range(int(count)):
        reply, is_cut = ask(url, model, f"{brief}\nWrite your attempt.", seed)
        print(reply, file=sys.stderr)
        kinds["truncated" if is_cut else judge(reply, task)] += 1
    print(json.dumps(kinds))


if __name__ == "__main__":
    main()
