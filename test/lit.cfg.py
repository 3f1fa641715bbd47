# ruff: noqa: F821  (lit defines `config`)
import glob
import os
import sys

import lit.formats

config.name = "SparseDitto"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = f"{config.source_root}/test"
config.test_exec_root = f"{config.build_root}/test"

config.environment["PATH"] = os.pathsep.join(
    [f"{config.build_root}/bin", f"{config.llvm_root}/bin", os.environ["PATH"]]
)

config.environment["SPARSEDITTO_CACHE"] = f"{config.test_exec_root}/cache"
# No test may get the result of another's search.
config.environment["SPARSEDITTO_TUNING_CACHE"] = ""

if glob.glob("/usr/local/cuda/lib64/libnvrtc.so.1[23]"):
    config.available_features.add("nvrtc")

utilities = ",".join(
    f"{config.llvm_root}/lib/libmlir_{name}.so"
    for name in ["c_runner_utils", "runner_utils"]
)
config.substitutions += [
    # The search is over after its first right candidate.
    ("%run", "sd-run --device emulator --budget 0"),
    # Runs a program, given on standard input, without SparseDitto.
    (
        "%upstream",
        "mlir-opt --sparsifier=enable-runtime-library=false | "
        f"mlir-runner -e main -entry-point-result=void -shared-libs={utilities}",
    ),
    # Succeeds if the command after it exits with status 1.
    ("%refused", "sh -c '\"$@\"; [ $? = 1 ]' -"),
    ("%inputs", f"{config.test_source_root}/Inputs"),
    ("%root", config.source_root),
    ("%build", config.build_root),
    ("%llvm", config.llvm_root),
    ("%python", sys.executable),
]
