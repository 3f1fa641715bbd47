"""The package's own exception."""


class Error(RuntimeError):
    """Tuning, the runtime or the CUDA driver failed."""
