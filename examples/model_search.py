"""Choose a model and its parameters in one search, and score the winner on rows that the search never saw."""

from scipy.stats import loguniform
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import eckity_like as ek

X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), random_state=0)
spaces = [
    {"model": [SVC()], "model__C": loguniform(0.01, 1000), "model__gamma": ek.LogFloat(0.001, 10)},
    {"model": [DecisionTreeClassifier(random_state=0)], "model__min_samples_leaf": ek.Integer(1, 40)},
]
search = ek.EvolutionarySearchCV(Pipeline([("model", SVC())]), spaces, n_iter=20, cv=2, random_state=0).fit(X, y)

print(search.best_estimator_)
print(f"Accuracy: {search.best_score_:.3f} in cross-validation, {search.score(X_test, y_test):.3f} on test rows")
