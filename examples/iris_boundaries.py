"""Iris by geometric boundaries: readable rules for the three species, and a fence round one species seen alone."""

from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

import eckity_like as ek

if __name__ == "__main__":
    iris = load_iris(as_frame=True)
    species = iris.target_names[iris.target]
    X, X_test, y, y_test = train_test_split(iris.data, species, test_size=0.3, stratify=species, random_state=0)

    model = ek.GeometricClassifier(random_state=0).fit(X, y)
    print(f"{model.rules_}\nAccuracy on new flowers: {model.score(X_test, y_test):.2f}\n")
    assert model.score(X_test, y_test) >= 0.9
    assert model.rules_.count("=") <= 5

    print(model.to_python())
    exported = {}
    exec(model.to_python(), exported)  # noqa: S102
    assert (exported["predict"](X_test) == model.predict(X_test)).all()

    sepals = ["sepal length (cm)", "sepal width (cm)"]
    fence = ek.GeometricOneClass(random_state=0).fit(X.loc[y == "setosa", sepals])
    accuracy = ((fence.predict(X_test[sepals]) == 1) == (y_test == "setosa")).mean()
    print(f"Setosa, learnt from its own sepals alone:\n{fence.rules_}\nAccuracy on new flowers: {accuracy:.2f}")
    assert accuracy >= 0.9
