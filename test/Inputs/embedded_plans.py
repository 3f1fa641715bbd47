"""Prints the PTX targets of the plans in the lowered module on standard input."""

import re
import sys

for digits in re.findall(r'dense<"0x([0-9A-F]+)">', sys.stdin.read()):
    for target in re.findall(rb"\.target \w+", bytes.fromhex(digits)):
        print(target.decode())
