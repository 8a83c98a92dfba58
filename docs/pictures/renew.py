"""Draw the manual's pictures again, by running their pages: ``python docs/pictures/renew.py [page ...]``."""

import contextlib
import re
import runpy
import sys
import tempfile
from pathlib import Path

import matplotlib as mpl
from PIL import Image

PAGES = ["plots.md", "diversity.md", "image-primitives.md", "../examples/robustness.py"]

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    mpl.use("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in sys.argv[1:] or PAGES:
            text = (here.parent / page).read_text("utf-8")
            blocks = [text] if page.endswith(".py") else re.findall(r"^```python\n(.*?)^```$", text, re.M | re.S)
            Path("page.py").write_text("".join(blocks), "utf-8")
            runpy.run_path("page.py")
        for picture in Path().glob("*.png"):
            # A palette makes the file much smaller.
            with Image.open(picture) as image:
                image.convert("RGB").quantize(256).save(here / picture.name, optimize=True)
