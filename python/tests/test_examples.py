"""The examples and the code in the manual."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from sparseditto import Matrix, _native, report

ROOT = Path(__file__).parents[2]


def test_the_manual(monkeypatch, tmp_path):
    # What torchrun would set, but with a file in place of its server.
    start = torch.distributed.init_process_group
    alone = {"init_method": f"file://{tmp_path}/store", "rank": 0, "world_size": 1}
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda: start(**alone))
    for library in ("GLOO", "NCCL"):
        monkeypatch.setenv(f"{library}_SOCKET_IFNAME", "lo")
    names = run_example("docs/reference/python.md", tmp_path)
    assert names["y"].tolist() == [201, 0, 430]
    assert names["matrix"] @ names["solution"] == pytest.approx([201, 0, 430])
    assert names["values"].grad.tolist() == [8, 8, 8, 8]
    assert names["stepped"].tolist() == [201, 0, 430]
    assert "taken in 1" in str(report(names["model"]))
    assert names["y_part"].tolist() == [[3] * 8, [0] * 8, [7] * 8]


def run_example(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    (script := tmp_path / "example.py").write_text("".join(blocks))
    return runpy.run_path(str(script))


def test_the_readme(tmp_path):
    model = run_example("README.md", tmp_path)["model"]
    assert "taken in 1 " in report(model)["convs.0"]


def test_the_guide_for_pytorch(tmp_path):
    names = run_example("docs/guides/pytorch.md", tmp_path)
    assert "GCNConv was taken in 20 of its calls" in report(names["model"])["convs.0"]
    torch.testing.assert_close(names["y"], names["adjacency"] @ names["x"])
    assert names["weights"].grad.count_nonzero() == names["A"].nnz
    assert names["attended"].shape == (500, 4, 16)


def test_the_guide_for_solvers(tmp_path):
    names = run_example("docs/guides/solvers.md", tmp_path)
    matrix, p = names["matrix"], names["P"].tocsr()
    assert matrix @ names["x"] == pytest.approx(names["b"])
    assert 2 * names["half"] == pytest.approx(names["x"])
    assert (names["coarse"].tocsr() != p.T @ matrix @ p).nnz == 0


def test_the_page_on_attention(tmp_path):
    assert run_example("docs/reference/attention.md", tmp_path)["scores"].shape == (
        15,
        8,
    )


def test_the_page_on_solves(tmp_path):
    names = run_example("docs/reference/solves.md", tmp_path)
    assert names["y"][:2].tolist() == [0.25, 0.3125]
    assert names["a"] @ names["x"] == pytest.approx(names["b"])


def test_gcn(device, monkeypatch, capsys):
    flags = "--vertices=300 --entries=3000 --hidden 8 48 --epochs=2 --budget=0"
    monkeypatch.setattr(sys, "argv", ["gcn.py", *flags.split()])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: device == "cuda")
    with pytest.raises(SystemExit, match="^0$"):
        runpy.run_path(str(ROOT / "examples/gcn.py"), run_name="__main__")
    _, header, *rows = (line.split() for line in capsys.readouterr().out.splitlines())
    assert len(rows) == 2
    for row in rows:
        figures = dict(zip(header, map(float, row), strict=True))
        assert figures["last_loss"] < figures["first_loss"]
        assert figures["loss_error"] < 1e-4


@pytest.mark.parametrize("product", ["sparseditto", "torch"])
def test_gcn_as_a_whole_job(product, monkeypatch, capsys):
    flags = f"--vertices=300 --entries=3000 --hidden=8 --epochs=2 --job={product}"
    monkeypatch.setattr(sys, "argv", ["gcn.py", *flags.split()])
    with pytest.raises(SystemExit, match="^0$"):
        runpy.run_path(str(ROOT / "examples/gcn.py"), run_name="__main__")
    assert float(capsys.readouterr().out) > 0


@pytest.mark.parametrize(
    "flags", ["gcn", "gcn --sparse", "sage --sparse", "sage --batch=9"]
)
def test_pyg_learns_the_same_with_and_without_the_line(flags, monkeypatch, capsys):
    losses = []
    for more in ("", "--stock"):
        words = f"pyg.py {flags} cora --steps=3 {more}".split()
        monkeypatch.setattr(sys, "argv", words)
        model = runpy.run_path(str(ROOT / "examples/pyg.py"))["model"]
        assert ("left" in str(report(model))) == bool(more)
        losses.append(float(capsys.readouterr().out.split()[0]))
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


@pytest.mark.parametrize("solver", ["cg", "eigsh"])
def test_solvers_converge_with_the_line(solver, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["solver.py", solver, "--side=10"])
    names = runpy.run_path(str(ROOT / "examples/solver.py"))
    assert isinstance(names["A"], Matrix)
    assert float(capsys.readouterr().out.split()[0]) < 1e-9


@pytest.mark.parametrize(
    ("name", "result"), [("cg", "cusparse-alg2"), ("multigrid", "values 2")]
)
def test_cuda_programs_build_and_run(name, result, tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("it needs nvcc")
    library, program = _native.LIBRARY.parent, tmp_path / name
    subprocess.run(
        ["nvcc", ROOT / f"examples/{name}.cu", "-arch=sm_80", f"-I{ROOT}/include"]
        + [f"-L{library}", f"-Xlinker=-rpath={library}", "-o", program]
        + ["-lsparseditto", "-lcublas", "-lcusparse"],
        check=True,
    )
    (tmp_path / "sd-run").symlink_to(_native.PROGRAM)
    path = f"{tmp_path}:{os.environ['PATH']}"
    done = subprocess.run(
        [program, "15"],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    if torch.cuda.is_available():
        assert done.returncode == 0 and result in done.stdout, done.stderr
    else:
        assert done.returncode == 1 and done.stderr.startswith("error: ")
