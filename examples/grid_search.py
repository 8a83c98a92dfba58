"""Tune a population's size and an operator's probability with scikit-learn's grid search."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import eckity_like as ek

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0, stratify=y)

operators = [ek.SubtreeCrossover(0.8), ek.SubtreeMutation(0.2)]
subpopulation = ek.Subpopulation(ek.ClassificationEvaluator(), operators_sequence=operators)
classifier = ek.SKClassifier(ek.SimpleEvolution(subpopulation, max_generation=30), random_state=0)

grid = {
    "gp__algorithm__population__population_size": [20, 200],
    "gp__algorithm__population__operators_sequence__1__probability": [0.1, 0.5],
}
search = GridSearchCV(Pipeline([("scale", StandardScaler()), ("gp", classifier)]), grid, cv=3)
search.fit(X_train, y_train)

for name, value in search.best_params_.items():
    print(f"{name} = {value}")
accuracy = search.score(X_test, y_test)
print(f"Formula: {search.best_estimator_['gp'].algorithm_.best_of_run_}")
print(f"Accuracy on held-out data: {accuracy:.3f}")
assert accuracy > 0.9
