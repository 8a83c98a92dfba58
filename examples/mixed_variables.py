"""Tune a support vector machine, whose settings are of several kinds, in 50 evaluations."""

from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import eckity_like as ek

X, y = load_wine(return_X_y=True)
X = scale(X)

settings = ek.MixedCreator(
    {
        "C": ek.LogFloat(1e-3, 1e3),
        "gamma": ek.LogFloat(1e-4, 1),
        "degree": ek.Integer(2, 5),
        "kernel": ek.Choice(["rbf", "poly", "sigmoid"]),
    }
)


def accuracy(individual):
    return cross_val_score(SVC(**individual), X, y, cv=3).mean()


population = ek.Subpopulation(accuracy, settings, population_size=10, higher_is_better=True)
print(ek.SimpleEvolution(population, max_evaluations=50, random_seed=0).evolve().best_of_run_)
