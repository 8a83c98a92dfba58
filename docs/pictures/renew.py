"""Draw the manual's pictures again, by running the code of plots.md: ``python docs/pictures/renew.py``."""

import contextlib
import re
import runpy
import tempfile
from pathlib import Path

import matplotlib as mpl
from PIL import Image

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    blocks = re.findall(r"^```python\n(.*?)^```$", (here.parent / "plots.md").read_text("utf-8"), re.M | re.S)
    mpl.use("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("page.py").write_text("".join(blocks), "utf-8")
        runpy.run_path("page.py")
        for picture in Path().glob("*.png"):
            # A palette makes the file much smaller.
            with Image.open(picture) as image:
                image.convert("RGB").quantize(256).save(here / picture.name, optimize=True)
