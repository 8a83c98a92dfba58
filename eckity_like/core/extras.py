"""Importing the packages that only an extra installs."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, needed_by: str, distribution: str | None = None) -> Any:
    """Import a module, or raise an ImportError that says how to install it.

    Call it where the module is used, and not at the top of a file: every public name must import without extras.

    Parameters
    ----------
    module : str
        What to import, such as ``"skimage.feature"``.
    extra : str
        The extra that installs it.
    needed_by : str
        The feature to name in the error.
    distribution : str, optional
        The name that pip knows it by, if that is not the name of its top package.
    """
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        # A package that is there but broken has its own story to tell.
        if (error.name or "").partition(".")[0] != package:
            raise
        name = distribution or package
        raise ModuleNotFoundError(
            f'{needed_by} needs {name}. Run `pip install {name}`, or `pip install ".[{extra}]"` in a clone.',
            name=package,
        ) from error
