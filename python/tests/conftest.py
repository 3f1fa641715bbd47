import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _leave_the_users_cache_alone(tmp_path_factory):
    os.environ.setdefault("SPARSEDITTO_CACHE", str(tmp_path_factory.mktemp("kernels")))
    os.environ["SPARSEDITTO_TUNING_CACHE"] = str(tmp_path_factory.mktemp("tuning"))


@pytest.fixture
def emulated(monkeypatch):
    from emulated_gpu import LIBRARY, EmulatedGpu

    if not LIBRARY.exists():
        pytest.skip("it needs scripts/build SparseDittoEmulated")
    return EmulatedGpu(monkeypatch)


@pytest.fixture
def cuda():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("it needs a GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "emulated", "cuda"])
def device(request):
    """Where tensors go, for each of the three ways to multiply them."""
    if request.param != "cpu":
        request.getfixturevalue(request.param)
    return "cuda" if request.param == "cuda" else "cpu"
