"""What kernels are made for, and the plan that comes from `sd-run`."""

import os
import subprocess
from dataclasses import dataclass
from typing import NamedTuple

from . import _native
from ._error import Error

_DEVICE = "cuda"
# The most that sd-run takes. Wider operands run the plan's generic program.
_MAX_WIDTH = 1 << 16


@dataclass(frozen=True)
class Options:
    budget: float | None
    deterministic: bool
    progress: bool


class Task(NamedTuple):
    gpu: int
    transposed: bool
    dtype: str
    deterministic: bool

    @property
    def value_type(self) -> str:
        """That of the matrix's values and of sums. `dtype` is the operand's."""
        return "float64" if self.dtype == "float64" else "float32"


def sampled_plan(task: Task, width: int) -> bytes:
    """It serves any matrix, and needs no search."""
    flags = [
        f"--device={_DEVICE}",
        f"--width={min(width, _MAX_WIDTH)}",
        f"--dtype={task.dtype.replace('float', 'f')}",
    ]
    # sd-run takes the first GPU that it can see.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    chosen = visible[task.gpu].strip() if task.gpu < len(visible) else ""
    done = subprocess.run(
        ["sd-run", "sddmm", *flags, "-o", "/dev/stdout"],
        executable=_native.PROGRAM,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": chosen or str(task.gpu)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        text = done.stderr.decode(errors="replace")
        _, found, cause = text.rpartition("sd-run: error: ")
        ending = "" if found else f"sd-run ended with status {done.returncode}: "
        raise Error(f"cannot make a kernel: {ending}{cause.strip()}")
    return done.stdout
