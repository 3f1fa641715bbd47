"""What torch.compile must run and not trace. Importing this loads the compiler."""

import torch

from . import _torch

lasting = torch.compiler.disable(  # type: ignore[no-untyped-call]
    _torch.lasting,
    reason="making a sparseditto.Matrix reads its contents, which a graph cannot; "
    "make it outside the compiled function",
)
