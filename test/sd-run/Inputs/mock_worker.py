#!/usr/bin/env python3
"""An sd-worker for a GPU that does not exist. It runs nothing and makes times up.

A design takes 10 to 12 us at 2000 MHz, by its text, and cuSPARSE takes 30. A cold
cache doubles ours and adds 10 to theirs. The slower a design, the less its energy.
$MOCK_GPU is the GPU's name, $MOCK_MHZ its clock, and designs whose text holds
$MOCK_WRONG are wrong. $MOCK_SM is its chip. In the trial whose number is
$MOCK_INTERRUPT it interrupts its tuner, and hangs. With $MOCK_L2_BUSY a profile has
counters. With $MOCK_NEWER_US a second cuSPARSE takes that long, and cuBLAS less.
"""

import itertools
import json
import os
import re
import signal
import socket
import struct
import zlib
from typing import Any

WARM, COLD, JOULES = range(3)
MHZ = int(os.environ.get("MOCK_MHZ", 2000))
trials = itertools.count(1)
channel = socket.socket(fileno=3).makefile("rwb")


def send(result: Any) -> None:
    text = json.dumps({"result": result}).encode()
    channel.write(struct.pack("=I", len(text)) + text)
    channel.flush()


def timing(us: float) -> dict[str, Any]:
    us *= 0.2 + 0.8 * 2000 / MHZ
    clocks = {"sm_mhz": MHZ, "memory_mhz": 2600, "throttle": "power", "repeats": 1}
    return {"us": us, "stream_us": us + 1, "clocks": clocks | {"moved": False}}


def trial(request: dict[str, Any], plan: bytes) -> dict[str, Any]:
    if next(trials) == int(os.environ.get("MOCK_INTERRUPT", 0)):
        os.kill(os.getppid(), signal.SIGTERM)
        channel.read()
    sizes = {"packed_bytes": 0, "peak_bytes": 0, "result_entries": 100}
    reply = {"status": "ok", "message": "", "pack_s": 0.001, **sizes}
    config = re.findall(rb"#sparseditto.config<[ -~]*>", plan)[0]
    if os.environ.get("MOCK_WRONG", "\n").encode() in config:
        return reply | {"status": "wrong", "message": "made-up fault"}
    us = 10 + zlib.crc32(config) % 200 / 100
    if request["hopelessUs"] >= 0:
        reply["timing"] = timing(2 * us if request["mode"] == COLD else us)
    if request["mode"] == JOULES:
        reply["timing"]["joules"] = 0.1 / us
    return reply


def profile() -> dict[str, Any]:
    reply = {"bytes_per_us": 0, "kernels": [], "counter_failure": ""}
    if "MOCK_L2_BUSY" not in os.environ:
        return reply
    percent = {"l1_hit": 1, "l2_hit": 2, "occupancy": 90, "l1_busy": 40}
    percent |= {"issue_busy": 50, "l2_busy": int(os.environ["MOCK_L2_BUSY"])}
    counters = {f"{name}_percent": value for name, value in percent.items()}
    counters |= {"dram_bytes": 0, "l2_bytes": 1}
    return reply | {"bytes_per_us": 1000, "counters": counters}


def baseline(request: dict[str, Any]) -> dict[str, Any]:
    own = timing(40 if request["mode"] == COLD else 30)
    reply = {"config": "mock", "version": "12.0.2", "default_us": 60, "timing": own}
    if us := float(os.environ.get("MOCK_NEWER_US", 0)):
        reply["peers"] = [
            {"library": name, "version": "13.0.0", "config": "new", "timing": timing(t)}
            for name, t in [("cuSPARSE", us), ("cuBLAS", us - 1)]
        ]
    return reply


def answer(request: dict[str, Any], plan: bytes) -> Any:
    if request["request"] == "survey":
        return {"bytes_per_us": 1000, "meter_failure": os.environ.get("MOCK_FAULT", "")}
    if request["request"] == "baseline":
        return baseline(request)
    if request["request"] == "profile":
        return profile()
    return trial(request, plan) if request["request"] == "trial" else True


sm = int(os.environ.get("MOCK_SM", 90))
gpu = {
    "sm": sm,
    "multiprocessors": 132,
    "shared_bytes": 227 << 10,
    "l2_bytes": 50 << 20,
}
name = os.environ.get("MOCK_GPU", "Mock GPU")
send({"version": os.environ["MOCK_VERSION"], "name": name, "emulated": False, **gpu})
while size := channel.read(4):
    request = json.loads(channel.read(*struct.unpack("=I", size)))
    if request["request"] != "pattern":
        send(answer(request, channel.read(request["attached"])))
    elif "rows" in request:
        channel.read(4 * (request["rows"] + 1 + request["entries"]))
