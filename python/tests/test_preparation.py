"""What is tuned, bound, ordered and released, as seen from the emulator."""

import contextlib
import gc
import os
import pickle
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import MX, M, X, integers, small, tune, untidy

import sparseditto
from sparseditto import _gpu, _native
from sparseditto._torch import TENSORS

x = torch.tensor(X)


def searched(emulated):
    return [width for name, width in emulated.log if name == "search"]


def test_products_start_no_process_and_say_nothing(emulated, monkeypatch, capsys):
    monkeypatch.setenv("SPARSEDITTO_WORKER", "/absent")
    a = sparseditto.tune(sp.csr_array(M))
    assert (a @ x).tolist() == (a @ torch.stack([x, x], 1))[:, 1].tolist() == MX
    assert (a.T @ x).tolist() == (M.T @ X).tolist()
    assert (emulated.count("create"), emulated.steps(1)) == (2, [1, 1])
    assert not capsys.readouterr().err


def test_a_matrix_gets_faster_as_it_is_used(emulated):
    a = small()
    assert all((a @ x).tolist() == MX for _ in range(500))
    assert (emulated.steps(1), emulated.steps(2)) == ([2], [1])


def test_a_budget_waits_once_for_each_width_and_says_so(emulated, capsys):
    a = tune(sp.csr_array(M), budget=1, progress=True)
    for _ in range(2):
        assert (a @ x).tolist() == (a @ torch.stack([x, x], 1))[:, 1].tolist() == MX
    line = r"sparseditto: tuning 3 x 3, 4 entries, float32, width {} \.\.\. done.*\n"
    assert re.fullmatch(line.format(1) + line.format(2), capsys.readouterr().err)
    assert emulated.steps(1) == emulated.steps(2) == [3]


def test_wait_searches_for_the_products_so_far(emulated, monkeypatch, tmp_path):
    monkeypatch.setenv("SPARSEDITTO_TUNING_CACHE", str(tmp_path))
    a = small().wait()
    assert not searched(emulated)
    a.T @ x.bfloat16()
    a.wait().wait()
    assert (searched(emulated), emulated.steps(1)) == ([1], [3])
    assert (a.T @ x.bfloat16()).tolist() == torch.tensor(M.T @ X).bfloat16().tolist()
    assert len(list(tmp_path.iterdir())) == 1


def test_deterministic_products_never_change_their_kernel(emulated):
    a = small()
    a @ x
    torch.use_deterministic_algorithms(True)
    try:
        a @ x
    finally:
        torch.use_deterministic_algorithms(False)
    b = tune(sp.csr_array(M), deterministic=True, budget=1)
    b @ x
    assert emulated.steps(1) == [1, 2, 2]
    a.wait(), b.wait()
    assert emulated.steps(1) == [3, 2, 2]


def test_an_odd_width_is_padded_for_a_heavy_matrix(emulated):
    matrix, operand = integers(1024, 1024) + 5, integers(1024, 9)
    a = tune(sp.csr_array(matrix), deterministic=True)
    result = a @ torch.tensor(operand)
    assert result.is_contiguous() and np.array_equal(result, matrix @ operand)
    assert (emulated.steps(9), emulated.steps(16)) == ([1], [2])


def test_value_gradients_have_their_kernel(emulated):
    values = torch.ones(4, requires_grad=True)
    a = small().with_values(values)
    for _ in range(2):
        (a @ x.bfloat16()).sum().backward()
    assert values.grad.tolist() == [2, 200, 20, 200]
    assert (emulated.count("bind"), emulated.count("sample")) == (1, 2)


def test_threads_multiply_while_one_waits(emulated):
    a = small()
    a @ x
    with ThreadPoolExecutor(4) as pool:
        waited = pool.submit(a.wait)
        results = list(pool.map(lambda k: (a @ (k * x)).tolist(), range(300)))
        waited.result()
    assert results == [[k * value for value in MX] for k in range(300)]
    assert (emulated.count("create"), emulated.steps(1)) == (1, [3])


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_matrix_on_the_device_is_copied_and_stays_there(emulated, form):
    source = untidy()
    indices = np.stack([source.row, source.col])
    tensor = torch.sparse_coo_tensor(indices, source.data.copy(), source.shape)
    if form != "coo":
        tensor = getattr(tensor.coalesce(), f"to_sparse_{form}")()
    a, operand = tune(tensor), integers(13, 3)
    (tensor._values() if form == "coo" else tensor.values()).zero_()
    assert np.array_equal(a.T @ torch.tensor(operand), source.T @ operand)
    assert np.array_equal(a.T @ torch.tensor(operand).double(), source.T @ operand)
    assert "host" not in vars(a._kernels.csr)
    assert np.array_equal(pickle.loads(pickle.dumps(a)).T @ operand, source.T @ operand)


def test_the_short_way_for_vectors_takes_only_what_is_ready(emulated):
    source, whole = untidy(), torch.tensor(integers(14))
    a, x = tune(source), whole[:9]

    def again(vector, matrix=a, transposed=False):
        return _gpu.multiply_again(TENSORS, matrix._kernels, vector, transposed)

    assert again(x) is None
    a @ x
    assert np.array_equal(again(x), source @ x.numpy())
    for other in (whole, whole[1:10], x[:, None], x.double(), x.int()):
        assert again(other) is None
    assert again(whole[:13], transposed=True) is None
    assert torch.equal(a.T @ whole[:13], again(whole[:13], transposed=True))
    searched = tune(source, budget=0)
    searched @ torch.ones(9, 2)
    assert again(x, searched) is None
    emulated.capture = 1
    assert again(x) is None


def test_a_copy_on_the_device_knows_its_order(emulated):
    for seed in range(20):
        random = np.random.default_rng(seed)
        indices = random.integers(0, 5, (2, 1 + seed % 6))
        tensor = torch.sparse_coo_tensor(indices, torch.ones(len(indices.T)), (5, 5))
        copy = tune(tensor)._kernels.csr
        assert np.array_equal(copy.host.coordinates(), indices)
        assert copy.first_fall() == copy.host.first_fall()
        assert copy.has_duplicates() == copy.host.has_duplicates()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [((3, 0), "row 3"), ((-1, 0), "row -1"), ((0, 2**32), f"column {2**32}")],
)
def test_a_bad_index_on_the_device_is_named(emulated, entry, cause):
    indices = torch.tensor([(1, 1), entry]).T
    tensor = torch.sparse_coo_tensor(indices, [1.0, 2], (3, 3), check_invariants=False)
    with pytest.raises(ValueError, match=f"entry 1 has {cause},"):
        tune(tensor)


def test_a_stream_waits_only_for_another(emulated):
    a = small()
    a @ x
    # Stream 2 stands for each thread's own.
    for stream, capture, waits in [
        (0, None, False),
        (16, None, True),
        (16, None, False),
        (32, 1, False),
        (48, 1, True),
        (32, 2, False),
        (16, None, False),
        (2, None, True),
        (2, None, True),
    ]:
        emulated.stream, emulated.capture, emulated.log = stream, capture, []
        a @ x
        assert emulated.log == [("wait", stream)] * waits + [("multiply", stream)]


def test_a_first_product_cannot_be_captured(emulated):
    a, emulated.capture = small(), 1
    with pytest.raises(sparseditto.Error, match="once before the capture"):
        a @ x
    emulated.capture = None
    assert (a @ x).tolist() == MX


@pytest.mark.parametrize("capture", [None, 1])
def test_memory_goes_with_the_matrix_unless_a_graph_has_it(emulated, capture):
    a = small()
    a @ x
    emulated.capture = capture
    a @ x
    del a
    gc.collect()
    assert emulated.count("destroy") == (capture is None)


def test_a_forked_child_releases_nothing(emulated):
    a = small()
    a @ x
    if (child := os.fork()) == 0:
        del a
        os._exit(emulated.count("destroy"))
    assert os.waitpid(child, 0)[1] == 0


def test_a_used_matrix_can_be_pickled(emulated):
    a = small()
    a @ x
    assert (pickle.loads(pickle.dumps(a)) @ x).tolist() == MX


def test_a_search_ends_with_its_process_and_leaves_nothing(emulated, tmp_path):
    # The real search, whose own worker never answers.
    script = tmp_path / "worker"
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --search ] || {{ echo > {tmp_path}/on; exec cat <&3; }}\n'
        f'echo $$ > {tmp_path}/pid; exec {_native.PROGRAM} "$@"\n'
    )
    script.chmod(0o755)
    (temporary := tmp_path / "temporary").mkdir()
    places = ["SPARSEDITTO_TUNING_CACHE", "TMPDIR"]
    own = dict.fromkeys(places, str(temporary)) | {"SPARSEDITTO_WORKER": str(script)}
    child = subprocess.Popen([sys.executable, "-c", _WAITING], env=os.environ | own)
    while not (tmp_path / "on").exists():
        assert child.poll() is None
        time.sleep(0.01)
    search = Path("/proc", (tmp_path / "pid").read_text().strip(), "cmdline")
    assert b"--search" in search.read_bytes()
    child.kill()
    child.wait()
    # Its worker would keep it waiting for two minutes. The dead have no arguments.
    with contextlib.suppress(OSError):
        for _ in range(6000):
            time.sleep(0.01 * bool(search.read_bytes()))
        assert not search.read_bytes()
    assert not [path for path in temporary.iterdir() if "torch" not in path.name]


_WAITING = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
import pytest, torch
from emulated_gpu import EmulatedGpu
from samples import X, small
EmulatedGpu(pytest.MonkeyPatch())
a = small()
a @ torch.tensor(X)
a.wait()
"""


def test_the_tuners_failure_is_reported(emulated, monkeypatch):
    a = tune(sp.csr_array(M), budget=1)
    with monkeypatch.context() as broken:
        broken.setenv("SPARSEDITTO_WORKER", "/absent")
        with pytest.raises(sparseditto.Error, match="cannot tune: .*'/absent'"):
            a @ x
    assert (a @ x).tolist() == MX
