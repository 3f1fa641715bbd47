"""Contexts and the order of streams, through the CUDA driver.

The driver serves PyTorch and CuPy alike, whatever toolkit they were built with.
"""

import ctypes
from ctypes import byref, c_char_p, c_int, c_uint, c_uint64, c_void_p
from functools import cache
from typing import Any

from ._error import Error

_FUNCTIONS: dict[str, list[Any]] = {
    "cuCtxPopCurrent_v2": [c_void_p],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuDeviceGet": [c_void_p, c_int],
    "cuDevicePrimaryCtxRetain": [c_void_p, c_int],
    "cuEventCreate": [c_void_p, c_uint],
    "cuEventDestroy_v2": [c_void_p],
    "cuEventRecord": [c_void_p, c_void_p],
    "cuEventSynchronize": [c_void_p],
    "cuStreamGetCaptureInfo_v2": [c_void_p] * 6,
    "cuStreamSynchronize": [c_void_p],
    "cuStreamWaitEvent": [c_void_p, c_void_p, c_uint],
    "cuThreadExchangeStreamCaptureMode": [c_void_p],
}
_EVENT_DISABLE_TIMING = 2
_CAPTURE_MODE_RELAXED = 2
STREAM_PER_THREAD = 2


@cache
def driver() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise Error(f"no CUDA driver: {error}") from None

    def check(code: Any, function: Any, arguments: Any) -> Any:
        if code:
            text = c_char_p()
            loaded.cuGetErrorString(code, byref(text))
            cause = (text.value or b"unknown error").decode()
            raise Error(f"{function.__name__}: {cause} (CUDA error {code})")

    for name, parameters in _FUNCTIONS.items():
        function = getattr(loaded, name)
        function.argtypes, function.errcheck = parameters, check
    return loaded


class Context:
    """A GPU's primary context. Within `with`, it is the thread's own."""

    def __init__(self, gpu: int) -> None:
        device, self._handle = c_int(), c_void_p()
        driver().cuDeviceGet(byref(device), gpu)
        driver().cuDevicePrimaryCtxRetain(byref(self._handle), device)

    def __enter__(self) -> None:
        driver().cuCtxPushCurrent_v2(self._handle)

    def __exit__(self, *exception: object) -> None:
        driver().cuCtxPopCurrent_v2(byref(c_void_p()))


context = cache(Context)


class RelaxedCapture:
    """Within `with`, waiting or freeing does not spoil a capture in progress."""

    def __enter__(self) -> None:
        self._mode = c_int(_CAPTURE_MODE_RELAXED)
        driver().cuThreadExchangeStreamCaptureMode(byref(self._mode))

    def __exit__(self, *exception: object) -> None:
        driver().cuThreadExchangeStreamCaptureMode(byref(self._mode))


def capture_of(stream: int) -> int | None:
    """The number of the graph capture that `stream` is in."""
    status, number = c_int(), c_uint64()
    driver().cuStreamGetCaptureInfo_v2(
        stream, byref(status), byref(number), None, None, None
    )
    return number.value if status.value else None


class Turns:
    """Makes work on different streams run in the order in which it was enqueued.

    A graph cannot wait for work outside it, so each capture has its own turns.
    """

    def __init__(self) -> None:
        # Outside and inside captures: an event, and where it was last recorded.
        self._events = c_void_p(), c_void_p()
        self._places: list[tuple[int, int | None] | None] = [None, None]
        for event in self._events:
            driver().cuEventCreate(byref(event), _EVENT_DISABLE_TIMING)

    def begin(self, stream: int, capture: int | None) -> None:
        inside = capture is not None
        if (last := self._places[inside]) is None or last[1] != capture:
            return
        # Every thread has its own stream behind that one handle.
        if last[0] != stream or stream == STREAM_PER_THREAD:
            driver().cuStreamWaitEvent(stream, self._events[inside], 0)

    def end(self, stream: int, capture: int | None) -> None:
        inside = capture is not None
        driver().cuEventRecord(self._events[inside], stream)
        self._places[inside] = stream, capture

    def finish(self) -> None:
        """Waits for the last turn outside a capture, and allows no more."""
        driver().cuEventSynchronize(self._events[False])
        for event in self._events:
            driver().cuEventDestroy_v2(event)
