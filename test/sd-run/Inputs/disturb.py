"""Usage: disturb.py SIGNAL WHOM TEXT COMMAND...

Runs the command, and signals its process `group` (as a terminal does), its
`leader` or its `worker` once a line of its standard error has TEXT. Prints how
it ended, and fails if one of its processes outlives it.
"""

import contextlib
import os
import pathlib
import signal
import subprocess
import sys
import time


def processes_of(session):
    """Maps each live process of a session to its name."""
    found = {}
    for stat in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            state, _, _, own_session = rest.split()[:4]
            if int(own_session) == session and state != "Z":
                found[int(stat.parent.name)] = name
    return found


name, whom, text, *command = sys.argv[1:]
number = signal.Signals[name]
# A shell's background jobs ignore it, and so would the command.
signal.signal(signal.SIGINT, signal.SIG_DFL)
child = subprocess.Popen(
    command, stderr=subprocess.PIPE, text=True, start_new_session=True
)
for line in child.stderr:
    sys.stderr.write(line)
    if text in line:
        break
else:
    sys.exit(f"no line had '{text}'")
if whom == "worker":
    members = processes_of(child.pid)
    (worker,) = (pid for pid in members if members[pid] == "sd-worker")
    os.kill(worker, number)
else:
    os.kill(-child.pid if whom == "group" else child.pid, number)
sys.stderr.writelines(child.stderr)
status = child.wait()
ending = signal.Signals(-status).name if status < 0 else f"status {status}"
print("ended with", ending, file=sys.stderr)

deadline = time.monotonic() + 60
while left := processes_of(child.pid):
    if time.monotonic() > deadline:
        sys.exit(f"stray processes: {left}")
    time.sleep(0.05)
