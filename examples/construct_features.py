"""Give a linear model the features that it lacks, and read what they are."""

from sklearn.datasets import load_wine, make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import eckity_like as ek

# The target is 10 sin(pi x0 x1) + 20 (x2 - 0.5)^2 + 10 x3 + 5 x4, and five more columns are noise.
X, X_test, y, y_test = train_test_split(*make_friedman1(600, noise=0.5, random_state=0), random_state=0)
model = make_pipeline(ek.SymbolicTransformer(random_state=0), Ridge()).fit(X, y)
print(f"Test R2: {Ridge().fit(X, y).score(X_test, y_test):.3f} on the columns, {model.score(X_test, y_test):.3f} on")
for weight, formula in zip(model[-1].coef_, model[0].get_feature_names_out(), strict=True):
    print(f"{weight:6.2f} * ({formula})")

X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True, as_frame=True), random_state=0)
classifier = ek.M4GPClassifier(random_state=0).fit(X, y)
print(f"\nWines: accuracy {classifier.score(X_test, y_test):.3f} by the nearest centroid of")
print(*classifier.formulas_, sep="\n")
