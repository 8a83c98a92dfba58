"""Evolve a formula for the progression of diabetes, then cross-validate the same algorithm."""

from sklearn.datasets import load_diabetes
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

import eckity_like as ek

X, y = load_diabetes(return_X_y=True, as_frame=True)

algo = ek.SimpleEvolution(ek.Subpopulation(ek.RegressionEvaluator(X, y)), random_seed=0)
algo.evolve()
predictions = algo.execute(X)

training = r2_score(y, predictions)
print(f"progression = {algo.best_of_run_}")
print(f"R2 on the training data: {training:.3f}")

# Each fold runs a copy of the algorithm on that fold's data.
held_out = cross_val_score(ek.SKRegressor(algo), X, y, cv=5).mean()
print(f"R2 in cross-validation:  {held_out:.3f}")

assert training >= 0.45
assert held_out >= 0.35
