"""Tell brick, grass and gravel apart from two small tiles of each, however the new tiles are turned."""

import numpy as np
from skimage import data
from skimage.util import view_as_blocks
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import eckity_like as ek

names = ["brick", "grass", "gravel"]
# The axes are the photograph, the row and the column of a tile, and then its pixels.
tiles = np.array([view_as_blocks(getattr(data, name)(), (32, 32)) for name in names])
X, y = tiles[:, 3, [4, 11]].reshape(-1, 32, 32), np.repeat(names, 2)
X_test, y_test = tiles[:, 12:].reshape(-1, 32, 32), np.repeat(names, 64)

if __name__ == "__main__":
    descriptor = ek.TextureDescriptor(rotation_invariant=True, n_programs=3, random_state=0)
    model = make_pipeline(descriptor, KNeighborsClassifier(1)).fit(X, y)
    print("The first program's bits are the signs of:", *descriptor.programs_[0].trees, sep="\n  ")
    upright, turned = model.score(X_test, y_test), model.score(np.rot90(X_test, axes=(1, 2)), y_test)
    print(f"Accuracy on new tiles: {upright:.1%}, and after a quarter turn: {turned:.1%}.")
    assert upright == turned > 0.9
