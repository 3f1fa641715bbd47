"""Prints the text in the plans of the lowered module on standard input."""

import re
import sys

for digits in re.findall(r'dense<"0x([0-9A-F]+)">', sys.stdin.read()):
    print(b"\n".join(re.findall(rb"[ -~]{8,}", bytes.fromhex(digits))).decode())
