"""A row-partitioned matrix in four processes."""

from datetime import timedelta

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.distributed as dist
from samples import integers, tune, untidy

from sparseditto.distributed import RowPartitioned


def check_product(rank, rows, shares, width):
    """Rank r holds rows[r] rows of the matrix, and shares[r] of the operand."""
    source = untidy(sum(rows), sum(shares)).tocsr()
    whole = torch.tensor(source.toarray(), requires_grad=True)
    x = torch.tensor(integers(sum(shares), *width), requires_grad=True)
    (whole @ x).square().sum().backward()

    own = slice(sum(rows[:rank]), sum(rows[: rank + 1]))
    part = source[own]
    values = torch.tensor(part.data, requires_grad=True)
    options = {} if rows == shares else {"operand_rows": shares[rank]}
    a = RowPartitioned(tune(part).with_values(values), **options)
    share = x.detach().split(shares)[rank].requires_grad_()
    result = a @ share
    result.square().sum().backward()
    assert a.shape == source.shape
    assert torch.equal(result, (whole @ x)[own])
    assert torch.equal(share.grad, x.grad.split(shares)[rank])
    places = part.tocoo()
    assert torch.equal(values.grad, whole.grad[own][places.row, places.col])


def check_second_derivative(rank):
    source, own = untidy(16, 16).tocsr(), slice(4 * rank, 4 * rank + 4)
    share = torch.ones(4, requires_grad=True)
    loss = (RowPartitioned(tune(source[own])) @ share).square().sum()
    (slope,) = torch.autograd.grad(loss, share, create_graph=True)
    (curve,) = torch.autograd.grad((slope + share).sum(), share)
    assert curve.tolist() == ((2 * source.T @ source).sum(1)[own] + 1).tolist()


def check_only_neighbours_travel(rank):
    """A grid of 40 by 40 points, in four strips."""
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(40, 40))
    source, own = sp.kronsum(line, line, "csr"), slice(400 * rank, 400 * rank + 400)
    x, sizes, exchange = integers(1600, 8), [], dist.all_to_all_single

    def counting(room, *arguments):
        sizes.append(room.nbytes)
        return exchange(room, *arguments)

    # As the transpose of columns, in no order.
    columns = source[:, own].tocoo()
    a = RowPartitioned(
        tune(
            sp.coo_array(
                (columns.data[::-1], (columns.row[::-1], columns.col[::-1])),
                columns.shape,
            )
        ).T
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dist, "all_to_all_single", counting)
        assert (a @ torch.tensor(x[own])).tolist() == (source @ x)[own].tolist()
    assert a.received_rows == (80 if rank in (1, 2) else 40)
    assert sizes == [a.received_rows * 8 * 4]


def check_sixteen_bits_are_rounded_once(rank):
    a = RowPartitioned(tune(sp.csr_array([np.roll([257.0, -256, 0, 0], rank)])))
    assert (a @ torch.ones(1, dtype=torch.bfloat16)).tolist() == [1]


def check_tiny_entries_between_ranks(rank):
    a = RowPartitioned(tune(sp.csr_array([np.roll([1, 1e-50, 0, 0], rank)])))
    assert (a @ torch.ones(1)).tolist() == [1]
    a = RowPartitioned(tune(sp.csr_array([np.roll([1e-50, 1e-50, 0, 0], rank)])))
    with pytest.raises(ValueError, match="underflows as a whole"):
        a @ torch.ones(1)


def check_a_group(rank):
    group = dist.new_group([1, 3])
    if rank % 2:
        a = RowPartitioned(tune(sp.csr_array([[1.0, 10]])), group=group)
        assert (a @ torch.tensor([float(rank)])).tolist() == [31]


def run_rank(rank, store, emulate):
    dist.init_process_group(
        "gloo", f"file://{store}", timedelta(minutes=2), world_size=4, rank=rank
    )
    check_product(rank, [3] * 4, [3] * 4, [3])
    check_product(rank, [7, 1, 4, 2], [7, 1, 4, 2], [])
    check_product(rank, [0, 13, 0, 2], [9, 0, 0, 3], [3])
    check_second_derivative(rank)
    check_only_neighbours_travel(rank)
    check_sixteen_bits_are_rounded_once(rank)
    check_tiny_entries_between_ranks(rank)
    check_a_group(rank)
    with pytest.raises(ValueError, match=r"differ in .* columns: \[9, 10, 11, 12\]"):
        RowPartitioned(tune(untidy(5, 9 + rank)))
    with pytest.raises(ValueError, match=r"hold \[5, 5, 5, 5\] rows .* operand_rows"):
        RowPartitioned(tune(untidy(5, 9)))
    with pytest.raises(ValueError, match=r"expected \(5,\) or \(5, width\)"):
        RowPartitioned(tune(untidy(5, 20))) @ torch.ones(20)
    if emulate:
        from emulated_gpu import EmulatedGpu

        with pytest.MonkeyPatch.context() as patch:
            gpu = EmulatedGpu(patch)
            check_product(rank, [4, 3, 3, 3], [2, 2, 2, 3], [8])
            assert (gpu.count("multiply"), gpu.count("sample")) == (6, 2)
    dist.destroy_process_group()


def test_four_gloo_processes(tmp_path, monkeypatch):
    from emulated_gpu import LIBRARY

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(run_rank, (tmp_path / "store", LIBRARY.exists()), 4)


def test_one_nccl_process(cuda, tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    dist.init_process_group("nccl", f"file://{tmp_path}/store", world_size=1, rank=0)
    try:
        source = untidy(9, 9)
        x = torch.tensor(integers(9, 8), device=cuda, requires_grad=True)
        result = RowPartitioned(tune(source)) @ x
        result.sum().backward()
        assert result.tolist() == (source @ integers(9, 8)).tolist()
        assert x.grad[:, 0].tolist() == source.sum(0).tolist()
    finally:
        dist.destroy_process_group()
