"""A matrix is to a module what a buffer is."""

import copy
import gc
import io
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import MX, M, X, integers, small, tune, untidy
from torch.func import functional_call
from torch.nn.utils import parametrize, prune
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

import sparseditto
from sparseditto import _places, _tensor, _torch

x = torch.tensor(X)
OLD, NEW, NEW_MX = [1.0, 2, 3, 4], [2.0, 4, 6, 8], [402, 0, 860]
# It has other entries than M, and more of them.
N, NX = np.array([[0.0, 1, 0], [2, 0, 3], [0, 4, 5]]), [10, 302, 540]


class Fixed(torch.nn.Module):
    def __init__(self, a, registers=False):
        super().__init__()
        if registers:
            self.register_buffer("a", a)
        else:
            self.a = a

    def forward(self, x):
        return self.a @ x


class Layer(torch.nn.Module):
    """`kind` says what its values are, and whether it has them before its matrix."""

    def __init__(self, kind="parameter", device=None):
        super().__init__()
        weight = torch.tensor(OLD, device=device)
        weight = (torch.nn.Buffer if "buffer" in kind else torch.nn.Parameter)(weight)
        if "late" not in kind:
            self.weight = weight
        self.a = small().with_values(weight)
        if "late" in kind:
            self.weight = weight

    def forward(self, x):
        return self.a @ x


KINDS = ["parameter", "buffer", "late parameter", "late buffer"]


def stored(thing, **options):
    torch.save(thing, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), **options)


TWINS = [
    lambda module: module,
    copy.deepcopy,
    lambda module: pickle.loads(pickle.dumps(module)),
    lambda module: stored(module, weights_only=False),
]


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


@pytest.mark.parametrize("registers", [False, True])
@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("twin", TWINS)
def test_loading_changes_the_products(device, registers, assign, twin):
    a, operand = small(), x.to(device)
    first = Fixed(a, registers).to(device)
    model = twin(first)
    transpose = model.a.T
    assert model(operand).tolist() == MX
    state = stored(Fixed(tune(sp.csc_array(N))).state_dict(), weights_only=True)
    assert state["a"].to_dense().tolist() == N.tolist()
    model.load_state_dict(copy.deepcopy(state), assign=assign)
    assert (model(operand).tolist(), model.a.nnz) == (NX, 5)
    assert (transpose @ operand).tolist() == (N.T @ X).tolist()
    assert (a @ operand).tolist() == MX
    assert first(operand).tolist() == (NX if first is model else MX)


def test_a_state_keeps_the_order_of_values_and_what_was_tuned():
    source, values = untidy(), torch.tensor(integers(60) + 1)
    operand = torch.tensor(integers(13))
    model, other = Fixed(tune(source).T), Fixed(tune(sp.eye_array(9, 13)))
    kernels = model.a._kernels
    model.load_state_dict(model.state_dict())
    other.load_state_dict(model.state_dict())
    assert model.a._kernels is kernels
    source.data = values.numpy()
    want = (source.T @ operand.numpy()).tolist()
    assert (other.a.with_values(values) @ operand).tolist() == want


def test_a_sparse_buffer_of_pytorch_has_the_same_state():
    theirs, ours = Fixed(torch.tensor(N).to_sparse(), True), Fixed(small())
    ours.load_state_dict({"a": theirs.a.to_sparse_csr()})
    theirs.load_state_dict(Fixed(small()).state_dict())
    assert (ours(x).tolist(), theirs(x.double()).tolist()) == (NX, MX)


@pytest.mark.parametrize("assign", [False, True])
def test_a_checkpoint_without_the_matrix_loads(assign):
    model = torch.nn.Sequential(Layer(), Fixed(small().with_values(torch.ones(4))))
    model.load_state_dict({"0.weight": torch.tensor(NEW)}, assign=assign)
    assert model(x).tolist() == [1262, 0, 860]


@pytest.mark.parametrize(
    ("state", "message"),
    [(torch.eye(2).to_sparse(), r"shape is \(2, 2\)"), (torch.eye(3), "strided")],
)
def test_a_state_that_does_not_fit_is_refused(state, message):
    model = Fixed(small())
    with pytest.raises(RuntimeError, match=f"cannot load the matrix a: .*{message}"):
        model.load_state_dict({"a": state})
    assert model(x).tolist() == MX


def test_a_matrix_need_not_be_persistent():
    model = torch.nn.Module()
    model.register_buffer("a", small(), persistent=False)
    model.a = small().with_values(torch.ones(4))
    model.b = torch.nn.Buffer(small(), persistent=False)
    model.load_state_dict({})
    assert not model.state_dict()


@pytest.mark.parametrize("dtype", _torch.TYPES)
def test_a_conversion_rounds_as_for_a_buffer(device, dtype):
    a = tune(sp.csr_array(M / 3))
    model, dense = Fixed(a), torch.tensor(M / 3).to(dtype)
    assert model.a.dtype == torch.float64
    model.to(device, dtype)
    assert (model.a.dtype, model.a.device.type) == (dtype, device)
    assert model.state_dict()["a"].dtype == model.a.to_dense().dtype == dtype
    identity = torch.eye(3, dtype=torch.float64, device=device)
    assert model.double()(identity).tolist() == dense.tolist()
    assert (model.a.dtype, a.dtype) == (torch.float64, np.float64)


def test_modules_share_a_converted_matrix(emulated):
    a = small()
    torch.nn.Sequential(Fixed(a), Fixed(a), Fixed(a)).float().share_memory()(x)
    assert emulated.count("create") == 1


def test_a_module_that_starts_without_memory():
    layer = Layer(device="meta").to("meta")
    assert layer.a.device.type == layer.a.T.device.type == "meta"
    layer.to_empty(device="cpu").load_state_dict({"weight": torch.tensor(NEW)})
    assert layer(x).tolist() == NEW_MX


def test_tensors_may_be_swapped_in_place():
    model = torch.nn.Sequential(Fixed(small()), Layer())
    torch.__future__.set_swap_module_params_on_conversion(True)
    try:
        state = {"0.a": torch.tensor(N).to_sparse(), "1.weight": torch.tensor(NEW)}
        model.float().load_state_dict(state)
    finally:
        torch.__future__.set_swap_module_params_on_conversion(False)
    assert model(x).tolist() == (2 * M @ NX).tolist()


def test_a_name_may_hold_other_things():
    model, old = Fixed(None, registers=True), small().with_values(torch.tensor(NEW))
    model.a, model.b = old, tune(sp.csr_array(N))
    model.a, model.b = model.b, model.a
    assert (model(x).tolist(), (model.b @ x).tolist()) == (NX, NEW_MX)
    model.a = torch.tensor(M).float()
    model.b = None
    assert model(x).tolist() == MX
    assert (model.b, list(model.state_dict())) == (None, ["a"])
    model.a = old
    del model.a
    with pytest.raises(ValueError, match="'a' was deleted"):
        model(x)
    model.a = small()
    assert model(x).tolist() == MX


def test_a_matrix_that_replaces_a_plain_attribute_is_in_no_state():
    model = Fixed(None)
    model.a = small()
    model.a = tune(sp.csr_array(N))
    Fixed(None).load_state_dict(model.state_dict())
    assert (model(x).tolist(), model.float().a.dtype) == (NX, torch.float32)


def test_a_module_frees_its_matrix_at_once():
    layer = Layer()
    layer(x)
    kernels = weakref.ref(layer.a._kernels)
    gc.disable()
    try:
        del layer
        assert kernels() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("twin", TWINS[:3])
def test_values_follow_their_module(kind, assign, twin):
    model = twin(torch.nn.Sequential(Layer(kind))).double()
    assert list(model.state_dict()) in (["0.weight", "0.a"], ["0.a", "0.weight"])
    assert (model(x).tolist(), model[0].a.dtype) == (MX, torch.float64)
    state = model.state_dict() | {"0.weight": torch.tensor(NEW)}
    model.load_state_dict(state, assign=assign)
    assert model(x).tolist() == (model[0].a.T.T @ x).tolist() == NEW_MX
    model[0].weight = torch.nn.Parameter(torch.tensor(OLD))
    model(x).sum().backward()
    assert model(x).tolist() == MX
    assert model[0].weight.grad.tolist() == [1, 100, 10, 100]
    del model[0].weight
    with pytest.raises(ValueError, match="a module's 'weight'"):
        model(x)


@pytest.mark.parametrize("twin", TWINS)
def test_values_of_no_module_become_a_buffer(twin):
    values = torch.ones(4)
    model = Fixed(small().with_values(values))
    values.copy_(torch.tensor(OLD))
    model = twin(model).double()
    assert (model(x).tolist(), model.a.dtype) == (MX, torch.float64)
    model.load_state_dict(Fixed(small().with_values(torch.tensor(NEW))).state_dict())
    assert model(x).tolist() == NEW_MX


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_matrix_follows_the_values_of_another_module(kind):
    parent = copy.deepcopy(Layer(kind)) if kind == "parameter" else Layer(kind).half()
    parent.child = Fixed(small().with_values(parent.weight))
    parent = copy.deepcopy(parent).double()
    parent.load_state_dict({"weight": torch.tensor(NEW)}, assign=True)
    assert parent.child(x).tolist() == NEW_MX


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("twin", TWINS[:3])
def test_a_matrix_that_is_no_attribute_refuses_replaced_values(kind, twin):
    layer = Layer(kind)
    layer.others = [small().with_values(layer.weight).T]
    layer = twin(layer)
    layer.load_state_dict({"weight": torch.tensor(NEW)})
    assert (layer.others[0].T @ x).tolist() == NEW_MX
    layer.load_state_dict({"weight": torch.tensor(OLD)}, assign=True)
    with pytest.raises(ValueError, match="'weight', which it has replaced"):
        layer.others[0] @ x


@pytest.mark.parametrize("twin", TWINS[:3])
def test_it_refuses_a_buffer_that_a_conversion_or_a_copy_had_made(twin):
    layer = twin(Layer("buffer")).half()
    a = small().with_values(layer.weight)
    assert (a @ x).tolist() == MX
    layer.double()
    with pytest.raises(ValueError, match="'weight', which it has replaced"):
        a @ x


def test_a_loop_does_not_keep_searching_for_the_module(monkeypatch):
    searches, a, free = [], small(), torch.nn.Parameter(torch.ones(4))
    monkeypatch.setattr(_places, "_search", lambda _: searches.append(1) or [])
    for _ in range(30):
        a.with_values(torch.ones(4))
        a.with_values(free)
    assert len(searches) == 2


def test_the_search_for_modules_lets_other_threads_finish_their_tuples():
    done, interval = threading.Event(), sys.getswitchinterval()

    def build():
        while not done.is_set():
            tuple(number for number in range(1000))

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(1) as other:
        work = other.submit(build)
        for _ in range(3):
            _places._search(x)
        done.set()
    sys.setswitchinterval(interval)
    work.result()


def test_a_view_of_a_converted_parameter_is_refused():
    layer = Layer()
    layer.a = small().with_values(layer.weight.view(-1))
    assert layer(x).tolist() == MX
    with pytest.raises(ValueError, match="view of a parameter"):
        layer.double()(x)


def test_compiled_code_refuses_replaced_values_too():
    layer = Layer()
    a = small().with_values(layer.weight)
    torch.compiler.reset()
    call = torch.compile(lambda: a @ x, backend="eager")
    assert call().tolist() == MX
    layer.weight = torch.nn.Parameter(torch.tensor(NEW))
    with pytest.raises(ValueError, match="'weight', which it has replaced"):
        call()


def test_modules_that_shared_a_tensor_keep_their_own_matrices():
    first, second = Layer("buffer"), Layer("buffer")
    second.weight = first.weight
    first.a = first.a.with_values(first.weight)
    first.double().load_state_dict({"weight": torch.tensor(NEW)})
    assert [first(x).tolist(), second(x).tolist()] == [NEW_MX, MX]


def test_a_compiled_module_sees_what_it_loads():
    model = torch.nn.Sequential(Fixed(small()), Layer("buffer"))
    call = compiled(model)
    assert call(x).tolist() == (M @ MX).tolist()
    state = {"0.a": torch.tensor(N).to_sparse(), "1.weight": torch.tensor(NEW)}
    model.load_state_dict(state)
    assert call(x).tolist() == (2 * M @ NX).tolist()
    model.double()[1].weight = torch.tensor(OLD)
    assert call(x).tolist() == (M @ NX).tolist()


@pytest.mark.parametrize("wrap", [lambda call: call, compiled])
def test_a_functional_call_lends_values_and_matrices(wrap):
    layer, model = Layer(), Fixed(small())
    values = torch.tensor(NEW, requires_grad=True)
    result = wrap(lambda v: functional_call(layer, {"weight": v}, x))(values)
    result.sum().backward()
    assert (result.tolist(), values.grad.tolist()) == (NEW_MX, [1, 100, 10, 100])
    call = wrap(lambda buffers: functional_call(model, buffers, x))
    assert call(dict(Fixed(tune(sp.csc_array(N))).named_buffers())).tolist() == NX
    assert call({"a": layer.a.with_values(values).T}).tolist() == [2, 600, 804]
    assert layer(x).tolist() == model(x).tolist() == MX


def test_a_functional_call_takes_a_state():
    state = Fixed(tune(sp.csr_array(N))).state_dict()
    assert functional_call(Fixed(small()), state, x).tolist() == NX


def test_gradients_for_each_sample():
    def loss(parameters, buffers, x):
        return functional_call(layer, (parameters, buffers), x).sum()

    layer = Layer()
    tensors = dict(layer.named_parameters()), dict(layer.named_buffers())
    each = torch.func.vmap(torch.func.grad(loss), (None, None, 0))
    found = each(*tensors, torch.stack([x, 2 * x]))["weight"]
    assert found.tolist() == [[1, 100, 10, 100], [2, 200, 20, 200]]


@pytest.mark.parametrize("wrap", [lambda call: call, compiled])
@pytest.mark.parametrize("comes_later", [False, True])
def test_pruned_values_are_followed(wrap, comes_later):
    layer = Layer()
    prune.custom_from_mask(layer, "weight", torch.tensor([1, 0, 1, 0]))
    if comes_later:
        layer.a = small().with_values(layer.weight)
    call = wrap(layer)
    result = call(x)
    result.sum().backward()
    assert result.tolist() == [1, 0, 30]
    assert layer.weight_orig.grad.tolist() == [1, 0, 10, 0]
    layer.load_state_dict({"weight_orig": torch.tensor(NEW)}, False, assign=True)
    assert call(x).tolist() == [2, 0, 60]
    prune.remove(layer, "weight")
    assert copy.deepcopy(layer)(x).tolist() == [2, 0, 60]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_parametrized_values_are_followed():
    clipped, normed = Layer(), Layer()
    parametrize.register_parametrization(clipped, "weight", torch.nn.Hardtanh())
    assert copy.deepcopy(clipped).double()(x).tolist() == [101, 0, 110]
    torch.nn.utils.weight_norm(normed)
    normed.weight_g.data *= 2
    assert normed(x).tolist() == NEW_MX


def test_an_averaged_model_takes_the_matrix_as_it_takes_buffers():
    average = torch.optim.swa_utils.AveragedModel(Fixed(small()))
    average.update_parameters(Fixed(tune(sp.csc_array(N))))
    assert average(x).tolist() == NX


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_keeps_the_gradient_of_the_values(reentrant):
    layer, operand = Layer(), x.clone().requires_grad_()
    checkpoint(torch.matmul, layer.a, operand, use_reentrant=reentrant).sum().backward()
    assert layer.weight.grad.tolist() == [1, 100, 10, 100]


def test_distributed_data_parallel(monkeypatch, tmp_path):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = f"file://{tmp_path}/store"
    torch.distributed.init_process_group("gloo", store, rank=0, world_size=1)
    try:
        model = torch.nn.parallel.DistributedDataParallel(Layer())
        model(x).sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    assert model.module.weight.grad.tolist() == [1, 100, 10, 100]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_the_workers_of_a_data_loader(start):
    model = Layer("buffer").double()
    loader = DataLoader(
        [(model, small().float())],
        collate_fn=products,
        num_workers=1,
        multiprocessing_context=start,
    )
    ((results, a),) = loader
    assert results == [MX, MX]
    assert (a.dtype, (a @ x).tolist()) == (torch.float32, NEW_MX)


def products(batch):
    ((model, a),) = batch
    return [model(x).tolist(), (a @ x).tolist()], 2 * a


def test_its_pickles_have_a_version(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(_tensor, "PICKLE_VERSION", 2)
        newer = pickle.dumps(Layer())
    with pytest.raises(sparseditto.Error, match="format version 2"):
        pickle.loads(newer)


@pytest.mark.parametrize(
    "use",
    [
        lambda a: a + 1,
        lambda a: a.sum(),
        lambda a: a[0],
        lambda a: a.mT,
        lambda a: a.tolist(),
        lambda a: a.long(),
        lambda a: x * a,
        lambda a: torch.stack([a, a]),
        lambda a: torch.equal(a, a.T),
        lambda a: a.requires_grad_(),
        lambda a: a.with_values(a),
        tune,
        len,
    ],
)
def test_it_never_acts_as_the_empty_tensor(use):
    with pytest.raises(TypeError):
        use(small())


def test_a_clone_and_a_detached_matrix_part_from_the_values():
    layer = Layer()
    clone, detached = layer.a.clone(), layer.a.detach()
    layer.weight.data *= 2
    assert (clone @ x).tolist() == MX
    assert ((detached @ x).tolist(), (detached @ x).requires_grad) == (NEW_MX, False)


def test_a_tensor_that_is_converted_like_a_matrix_takes_after_its_values():
    a = small().with_values(torch.ones(4, dtype=torch.half, device="meta"))
    assert (x.to(a).dtype, x.to(a).device.type) == (torch.half, "meta")


def test_a_matrix_that_was_moved_to_a_gpu(cuda):
    a = small().cuda()
    a.record_stream(torch.cuda.current_stream())
    assert (a.is_cuda, a.cpu().is_cuda) == (True, False)


def test_pytorch_is_not_patched():
    compiled(Layer())(x)
    for function in torch.nn.Module._apply, torch.nn.Module.__setattr__:
        assert "sparseditto" not in function.__code__.co_filename
    table = torch._dynamo.variables.builtin.BUILTIN_TO_TENSOR_RFN_MAP
    assert "matmul" not in str(table)
