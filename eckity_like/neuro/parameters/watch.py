"""Seeing whose parameters a fitness function computes with."""

from collections.abc import Callable
from typing import Any

import torch


class _Watch(torch.overrides.TorchFunctionMode):
    """Notes whether torch is handed a module's parameters, and whether it is handed any others."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        self.own = set(map(id, module.parameters()))
        # What compiled code uses cannot be seen from here.
        self.saw_own = any(isinstance(part, torch.jit.ScriptModule) for part in module.modules())
        self.saw_other = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_compiling():
            self.saw_own = True
        elif not self.saw_own:
            for argument in (*args, *(kwargs or {}).values()):
                for value in argument if isinstance(argument, (list, tuple)) else [argument]:
                    self.saw_own |= id(value) in self.own
                    self.saw_other |= isinstance(value, torch.nn.Parameter)
        return func(*args, **(kwargs or {}))


def call_watched(function: Callable[[Any], Any], module: Any) -> Any:
    """Return ``function(module)``, and refuse a function that computes with another module instead."""
    with _Watch(module) as watch:
        result = function(module)
    if watch.saw_other and not watch.saw_own:
        raise ValueError(
            "ModuleEvaluator: function used another module and not the copy that it was given, so nothing could "
            "improve. Use its argument, as in lambda module: loss(module), and not the original module."
        )
    return result
