"""The ``device`` that PyTorch computes on."""

from typing import Any

from eckity_like.core.checks import refuse


def checked_device(owner: Any) -> Any:
    """Return an owner's ``device`` as a ``torch.device``, if tensors can be made there."""
    import torch

    try:
        torch.zeros(1, device=torch.device(owner.device))
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        refuse(owner, "device", f"one that torch can use here ({str(error).splitlines()[0]})", owner.device)
    return torch.device(owner.device)
