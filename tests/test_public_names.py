"""Names load on first use, so nothing may depend on which were used before."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("individual", "storage"), [("ek.IntVector(vector=[1, 2])", "VectorGenomes"), ("ek.Tree.parse('x')", "TreeGenomes")]
)
def test_an_individual_gets_its_storage_whatever_was_imported(individual, storage):
    code = f"import eckity_like as ek; print(type(ek.Batch.from_individuals([{individual}]).genomes).__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == storage


def test_star_import_needs_no_extra():
    extras = {"dask", "distributed", "optuna", "torch", "gymnasium", "skimage"}
    code = f"import sys; from eckity_like import *; print(Tree.__name__, sorted({extras} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "Tree []"
