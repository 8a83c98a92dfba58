import math
import sys

import pytest

from eckity_like.core.extras import import_extra


def test_an_installed_module_is_returned():
    assert import_extra("math", "maths", "Sums") is math


def test_a_missing_one_gives_both_install_commands(monkeypatch):
    monkeypatch.setitem(sys.modules, "absent", None)
    with pytest.raises(ImportError, match=r'Edges needs the-absent.*`pip install the-absent`.*"\.\[vision\]"'):
        import_extra("absent.part", "vision", "Edges", "the-absent")


def test_a_broken_one_keeps_its_own_error(tmp_path, monkeypatch):
    (tmp_path / "broken_extra.py").write_text("import something_that_it_needs")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImportError, match="No module named 'something_that_it_needs'"):
        import_extra("broken_extra", "extra", "Feature")
