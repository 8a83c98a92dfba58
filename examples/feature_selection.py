"""Find the five features that matter among a thousand, and see why the best cross-validated score is not chosen."""

from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

import eckity_like as ek

X, y, truth = make_regression(400, 1000, n_informative=5, noise=30, coef=True, random_state=1)
X, X_test, y, y_test = train_test_split(X, y, random_state=0)
selector = ek.GeneticFeatureSelector(Ridge(), cv=3, max_evaluations=30, random_state=0).fit(X, y)

front = selector.pareto_front_
front["test_score"] = [Ridge().fit(X[:, kept], y).score(X_test[:, kept], y_test) for kept in front["indices"]]
print(front[["n_features", "mean_score", "test_score", "chosen"]].round(3))
print("Kept:", selector.get_support(indices=True), "True:", truth.nonzero()[0])
