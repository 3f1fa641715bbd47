"""Programs keep, average and stack all that a module has."""

import copy

import pytest
import scipy.sparse as sp
import torch
from samples import MX, M, small, tune
from test_modules import NEW_MX, NX, Fixed, Layer, N, stored, x
from torch.func import functional_call, grad, stack_module_state, vmap
from torch.optim import swa_utils

from sparseditto import _state


def holding(dense):
    return torch.nn.Sequential(Fixed(tune(sp.csr_array(dense))), Layer()).float()


def test_keeping_the_best_state_copies_nothing(monkeypatch):
    monkeypatch.setattr(_state, "save", None)
    model = Fixed(small())
    kernels, state = model.a._kernels, model.state_dict()
    for best in copy.deepcopy(state), {"a": state["a"].detach().cpu().clone()}:
        model.load_state_dict(best)
        assert model.a._kernels is kernels


def test_a_state_shares_the_matrix_until_it_is_copied():
    model = Fixed(small())
    state = model.state_dict()
    best = copy.deepcopy(state)
    state["a"].copy_(torch.tensor(N).to_sparse())
    assert model(x).tolist() == (tune(state["a"]) @ x).tolist() == NX
    assert not torch.equal(state["a"], best["a"])
    model.load_state_dict(best)
    assert torch.equal(state["a"], best["a"])
    assert model(x).tolist() == MX


def test_a_state_acts_as_a_sparse_tensor():
    own = Fixed(small().T).state_dict()["a"]
    read = stored(own, weights_only=True)
    assert (type(read), own.is_sparse, own.numel()) == (torch.Tensor, True, 9)
    assert own.coalesce().values().tolist() == [1, 3, 2, 4]
    assert (read + own).to_dense().tolist() == (2 * M.T).tolist()
    for change in torch.neg_, torch.distributed.all_reduce, torch.nn.init.uniform_:
        with pytest.raises(TypeError):
            change(own)


def in_place(average, new):
    average *= 0.75
    average += 0.25 * new.detach()


def by_data(average, new):
    average.data = average.data * 0.75 + new.data / 4


def fused(average, new):
    torch._foreach_mul_([average], 0.75)
    torch._foreach_add_([average], [new], alpha=0.25)


@pytest.mark.parametrize(
    "update",
    [
        in_place,
        by_data,
        fused,
        lambda average, new: average.mul_(0.75).add_(new, alpha=0.25),
        lambda average, new: average.copy_(0.75 * average + 0.25 * new),
        lambda average, new: average.sub_(torch.tensor(0.25) * (average - new)),
        lambda average, new: average.lerp_(new.to(average.device), weight=0.25),
    ],
)
@pytest.mark.parametrize("tensors", [Fixed.buffers, lambda m: m.state_dict().values()])
def test_a_moving_average(update, tensors):
    average = Fixed(small())
    kernels = average.a._kernels
    update(*tensors(average), *tensors(Fixed(small())))
    assert average.a._kernels is kernels
    update(*tensors(average), *tensors(Fixed(5 * small())))
    assert average(x).tolist() == NEW_MX
    with pytest.raises(ValueError, match="different places"):
        update(*tensors(average), *tensors(Fixed(small().T)))


@pytest.mark.parametrize("fuse", [None, swa_utils.get_ema_multi_avg_fn(2 / 3)])
def test_an_averaged_model_with_buffers(device, fuse):
    model, other = holding(M).to(device), holding(4 * M).to(device)
    average = swa_utils.AveragedModel(model, multi_avg_fn=fuse, use_buffers=True)
    average.update_parameters(model)
    average.update_parameters(model)
    assert average.module[0].a._kernels is model[0].a._kernels
    other[1].weight.data *= 4
    average.update_parameters(other)
    torch.testing.assert_close(average(x.to(device)), 4 * model(x.to(device)))


@pytest.mark.parametrize(
    "mean", [lambda own: sum(own) / 2, lambda own: torch.stack(own).float().mean(0)]
)
def test_the_mean_of_states(mean):
    model = Fixed(tune(sp.csr_array(N)))
    own = [Fixed(factor * small()).state_dict()["a"] for factor in (1, 3)]
    model.load_state_dict({"a": mean(own)})
    assert model(x).tolist() == NEW_MX


@pytest.mark.parametrize("use", [lambda a: a * a, lambda a: a + 1, lambda a: x * a])
def test_a_buffer_has_no_other_arithmetic(use):
    with pytest.raises((TypeError, ValueError)):
        use(*Fixed(small()).buffers())


@pytest.mark.parametrize("second", [M, N])
@pytest.mark.parametrize("chunk", [None, 1])
def test_an_ensemble(device, second, chunk):
    def loss(parameters, buffers):
        return functional_call(base, (parameters, buffers), x.to(device)).sum()

    models = [holding(dense).to(device) for dense in (M, second)]
    base = holding(3 * M).to("meta")
    found = vmap(grad(loss), chunk_size=chunk)(*stack_module_state(models))
    for model, gradient in zip(models, found["1.weight"], strict=True):
        model(x.to(device)).sum().backward()
        assert gradient.tolist() == model[1].weight.grad.tolist()


def test_a_compiled_ensemble():
    base, (_, buffers) = holding(M), stack_module_state([holding(M), holding(N)])
    each = vmap(lambda buffers: functional_call(base, buffers, x))
    found = torch.compile(each, backend="aot_eager")(buffers)
    assert found.tolist() == [(M @ MX).tolist(), (M @ NX).tolist()]
