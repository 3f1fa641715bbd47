"""MLIR modules that are called with arrays. Without a GPU they use the emulator."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import integers, untidy
from torch.autograd import forward_ad

import sparseditto

EXAMPLES = Path(__file__).parents[2] / "examples"
MODULE = """
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
!a = tensor<?x?xf32, #CSC>
!v = tensor<?xf32>
func.func @main(%a: !a, %x: !v, %y: !v) -> !v {
  %r = linalg.matvec ins(%a, %x : !a, !v) outs(%y : !v) -> !v
  return %r : !v
}
func.func @same(%a: !a, %n: index, %b: tensor<2x?xi1>, %h: tensor<f16>)
    -> (!a, index, tensor<2x?xi1>, tensor<f16>) {
  return %a, %n, %b, %h : !a, index, tensor<2x?xi1>, tensor<f16>
}
func.func @large(%n: index) -> f32 {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty(%n) : !v
  %r = scf.execute_region -> !v no_inline {
    %full = linalg.fill ins(%one : f32) outs(%empty : !v) -> !v
    scf.yield %full : !v
  }
  %c0 = arith.constant 0 : index
  %first = tensor.extract %r[%c0] : !v
  return %first : f32
}
func.func @add(%x: !v, %y: !v) -> !v {
  %r = arith.addf %x, %y : !v
  return %r : !v
}
func.func @buffer(%m: memref<2xf32>) { return }
"""


@pytest.fixture(scope="module")
def program():
    return sparseditto.compile(MODULE)


def test_matrices_of_every_library(program):
    a, x, y = untidy(), integers(9), integers(13)
    forms = a, a.tocsc(), sparseditto.tune(a.T).T, torch.tensor(a.toarray()).to_sparse()
    for form in forms:
        assert np.array_equal(program(form, torch.tensor(x), y.tolist()), a @ x + y)
    assert np.array_equal(y, integers(13))
    assert "no sample" in program.remarks


def test_types_come_back_as_they_went(program):
    a = sp.csr_array(
        ([np.inf, 0, np.nan, 1e-42], [0, 2, 1, 2], [0, 2, 2, 4]), dtype="f4"
    )
    bits = np.array([[1, 0], [0, 0], [1, 1]]).T
    same, number, truths, half = program["same"](a, -(2**40), bits, 0.5)
    assert same.nnz == 4
    assert np.array_equal(same.toarray(), a.toarray(), equal_nan=True)
    assert (number, half, half.dtype) == (-(2**40), 0.5, np.float16)
    assert truths.dtype == bool and np.array_equal(truths, bits)
    empty = program["same"](sp.csr_array((2, 5)), 0, np.ones((2, 0)), 0)
    assert (empty[0].shape, empty[2].shape) == ((2, 5), (2, 0))


def test_arith_on_tensors_of_pytorch(program):
    x = torch.tensor([1.0, 2.0])
    assert program["add"](x.bfloat16(), [3, 4]).tolist() == [4, 6]
    with forward_ad.dual_level(), pytest.raises(ValueError, match="would be lost"):
        program["add"](forward_ad.make_dual(x, x), x)


def test_threads_take_turns(program):
    def multiply(factor):
        return program(sp.eye(3), [factor] * 3, [0] * 3).tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(multiply, range(6))) == [[i] * 3 for i in range(6)]


def test_a_call_leaves_no_memory_behind(program):
    status = Path(f"/proc/{program._server._process.pid}/statm")
    before = int(status.read_text().split()[0])
    for _ in range(8):
        assert program["large"](1 << 24) == 1
    assert (int(status.read_text().split()[0]) - before) * 4096 < 1 << 27


def test_bad_calls_are_refused(program):
    a, bits = untidy(), np.ones((2, 1))
    learned = torch.ones(9, requires_grad=True)
    for error, cause, name, arguments in (
        (TypeError, "takes 3 arguments", "main", (a,)),
        (TypeError, "expected a sparse matrix", "main", (a.toarray(), [], [])),
        (TypeError, "dense array of numbers", "main", (a, a, [])),
        (ValueError, "requires a gradient", "main", (a, learned, [])),
        (
            ValueError,
            r"\(3, 1\); expected \(2, \?\)",
            "same",
            (a, 0, np.ones((3, 1)), 0),
        ),
        (ValueError, "int64 cannot hold", "same", (a, 0.5, bits, 0)),
        (ValueError, "bool cannot hold", "same", (a, 0, 2 * bits, 0)),
        (ValueError, "float16 cannot hold", "same", (a, 0, bits, 1e6)),
        (TypeError, "no array stands for memref", "buffer", ()),
        (KeyError, "no public @absent", "absent", ()),
    ):
        with pytest.raises(error, match=cause):
            program[name](*arguments)
    with pytest.raises(sparseditto.Error, match="module.mlir:1:1: error: custom op"):
        sparseditto.compile("nonsense")


def test_it_goes_on_after_a_failure(program):
    with pytest.raises(sparseditto.Error, match="shape mismatch"):
        program(sp.eye(3), [1, 2], [0] * 3)
    assert program(sp.eye(3), [1, 2, 3], [0] * 3).tolist() == [1, 2, 3]


def test_a_second_call_packs_nothing_and_nothing_is_left(monkeypatch, capsys):
    monkeypatch.setenv("SPARSEDITTO_TRACE", "1")
    text = (EXAMPLES / "shortest-paths.mlir").read_text()
    paths = sparseditto.compile(text, budget=0)
    chain = sp.eye(6, k=1) * 2
    assert paths["distances"](chain, 0).tolist() == [0, 2, 4, 6, 8, 10]
    assert paths["distances"](chain, 4).tolist() == [np.inf] * 4 + [0, 2]
    assert capsys.readouterr().err.count("sparseditto: pack") == 1
    folder, pid = paths._server._folder, paths._server._process.pid
    del paths
    gc.collect()
    assert not folder.exists() and not Path(f"/proc/{pid}").exists()


def test_torch_mlir():
    done = subprocess.run(
        [sys.executable, EXAMPLES / "torch_mlir.py"],
        env=os.environ | {"SPARSEDITTO_TRACE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[::2] == ["Mlp:", "Gcn:"]
    assert done.stderr.count("sparseditto: multiply") == 4
