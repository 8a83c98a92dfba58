"""Learn features that tell three textures apart, from ten small tiles of each."""

import numpy as np
from skimage import data
from skimage.util import view_as_blocks
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

import eckity_like as ek

photographs = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
X = np.concatenate([view_as_blocks(photo, (32, 32)).reshape(-1, 32, 32) for photo in photographs.values()])
y = np.repeat(list(photographs), len(X) // 3)
X, X_test, y, y_test = train_test_split(X, y, train_size=30, stratify=y, random_state=0)

learner = ek.ImageFeatureLearner(random_state=0).fit(X, y)
print(*learner.descriptors_, sep="\n")
for name, describe in {"Pixels": lambda X: X.reshape(len(X), -1) / 255, "Learned": learner.transform}.items():
    print(f"{name}: {LinearSVC(dual=False).fit(describe(X), y).score(describe(X_test), y_test):.1%} of new tiles right")
