#!/usr/bin/env python3
"""Times SDDMM against cuSPARSE, and attention against PyG and our unfused steps.

It takes graphs in Matrix Market files, and adds a banded and a block pattern. A step
of attention is a forward and a backward pass. PyG's is that of its stock layer between
the dense products, with no added loops. Bytes are a step's peak beside its operands
and its graph, and ours include the transposed pattern. The package must be installed.
"""

import argparse
import json
import lzma
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.io import mmread
from torch_geometric import nn

import sparseditto
from sparseditto import _unfused

HEADS, WIDTH, TOKENS = 8, 16, 8192
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def patterns(files: list[Path]) -> Iterator[tuple[str, Any]]:
    for file in files:
        with (lzma.open if file.suffix == ".xz" else open)(file, "rb") as opened:
            yield file.name.split(".")[0], sp.csr_array(mmread(opened))
    band = np.arange(-128, 129)
    yield "banded", sp.dia_array((np.ones((len(band), TOKENS)), band), (TOKENS,) * 2)
    # Each block of tokens sees its neighbours, the first block and three random ones.
    blocks = np.abs(np.subtract.outer(*[np.arange(TOKENS // 64)] * 2)) <= 1
    drawn = np.random.default_rng(1).integers(len(blocks), size=(3, len(blocks)))
    blocks[0] = blocks[:, 0] = blocks[np.arange(len(blocks)), drawn] = True
    yield "blocks", sp.kron(sp.csr_array(blocks), np.ones((64, 64)))


def time_sddmm(pattern: Any, width: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        sp.save_npz(file := f"{folder}/pattern.npz", pattern)
        task = ["--op=sddmm", f"--width={width}", "--no-cache", "--json"]
        report = json.loads(subprocess.check_output(["sd-run", "tune", file, *task]))
    return report["cusparse"]["us"], report["best"]["us"]


def measure(forward: Callable[[], Any], inputs: list[Any]) -> tuple[float, int]:
    """The median microseconds of a step in five rounds, and its bytes."""
    gradient = torch.randn_like(forward())

    def run(steps: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(steps):
            torch.autograd.grad(forward(), inputs, gradient)
        torch.cuda.synchronize()
        return 1e6 * (time.perf_counter() - start) / steps

    run(3)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    steps = max(1, min(50, int(2e4 / run(1))))
    peak = torch.cuda.max_memory_allocated() - before
    return statistics.median(run(steps) for _ in range(5)), peak


def time_attention(pattern: Any, score: str, searches: bool) -> Iterator[Any]:
    a = sparseditto.tune(pattern, progress=False)
    edges = torch.from_numpy(np.stack(pattern.tocoo().coords[::-1])).to(DEVICE).long()
    kind = {"dot": nn.TransformerConv, "gat": nn.GATConv, "gatv2": nn.GATv2Conv}[score]
    layer = kind(1, WIDTH, heads=HEADS).to(DEVICE)
    widths = [1 if score == "gat" else WIDTH] * 2 + [WIDTH]
    q, k, v = inputs = [
        torch.randn(a.shape[0], HEADS, width, device=DEVICE, requires_grad=True)
        for width in widths
    ]
    if score == "gatv2":
        v, inputs = k, [q, k, layer.att]

    def weights() -> Any:
        return layer.att[0] if score == "gatv2" else None

    def stock() -> Any:
        if score == "dot":
            return layer.propagate(edges, query=q, key=k, value=v, edge_attr=None)
        given = {"alpha": (k[..., 0], q[..., 0])} if score == "gat" else {"x": (k, q)}
        alpha = layer.edge_updater(edges, edge_attr=None, **given)
        return layer.propagate(edges, x=(v, v), alpha=alpha)

    def unfused() -> Any:
        own = a._for_operator()[1], False, a.nnz
        settings = score, WIDTH**-0.5 if score == "dot" else 1, 0.2, 0
        return _unfused.attend((q, k, v, weights(), None), None, own, settings)

    def fused() -> Any:
        return sparseditto.attention(a, q, k, v, score=score, weights=weights())

    torch.testing.assert_close(fused(), stock(), rtol=1e-3, atol=1e-4)
    if searches:
        a.wait()
    us, size = measure(fused, inputs)
    for name, peer in ("pyg", stock), ("unfused", unfused):
        peer_us, peer_size = measure(peer, inputs)
        yield name, f"{peer_us:.1f}", f"{us:.1f}", peer_size, size + 8 * a.nnz


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", type=Path)
    parser.add_argument("--no-search", action="store_true", help="for attention")
    options = parser.parse_args()
    print("matrix\top\tpeer\tpeer_us\tours_us\tpeer_bytes\tours_bytes")
    for name, given in patterns(options.graphs):
        pattern = sp.csr_array(given, dtype=np.float32)
        for width in 32, 128:
            times = (f"{us:.2f}" for us in time_sddmm(pattern, width))
            print(name, f"sddmm{width}", "cusparse", *times, "-", "-", sep="\t")
        for score in "dot", "gat", "gatv2":
            for row in time_attention(pattern, score, not options.no_search):
                print(name, f"attention-{score}", *row, sep="\t", flush=True)


if __name__ == "__main__":
    main()
