"""Tell faces from other patches with one formula, learnt from 20 images of each."""

import numpy as np
from skimage.data import lfw_subset
from sklearn.model_selection import train_test_split

import eckity_like as ek

images, labels = lfw_subset(), np.repeat(["face", "other"], 100)
X, X_test, y, y_test = train_test_split(images, labels, train_size=40, stratify=labels, random_state=0)
model = ek.ImageGPClassifier(random_state=0).fit(X, y)

print(f"Log-odds of '{model.classes_[1]}' = {model.program_}")
print(f"Test accuracy: {model.score(X_test, y_test):.1%}")
