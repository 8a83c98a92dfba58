"""Build several ensembles from one pool of fitted models, and test them on rows that none of them has seen."""

from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import eckity_like as ek

X, y = load_digits(return_X_y=True)
X_train, X_rest, y_train, y_rest = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
X_valid, X_test, y_valid, y_test = train_test_split(X_rest, y_rest, test_size=0.5, stratify=y_rest, random_state=0)

pool = [(f"tree{seed}", DecisionTreeClassifier(max_features=8, random_state=seed)) for seed in range(15)]
pool = [(name, model.fit(X_train, y_train)) for name, model in [*pool, ("bayes", GaussianNB())]]

for name, ensemble in {
    "The best member": ek.OrderPruning(pool, k=1),
    "Lexigarden": ek.Lexigarden(pool, random_state=0),
    "Classy Ensemble": ek.ClassyEnsemble(pool),
    "Classy Evolutionary Ensemble": ek.ClassyEvolutionaryEnsemble(pool, k=5, random_state=0),
    "Deep GOld": ek.DeepGOld(pool, k=11, n_subsets=2, random_state=0),
}.items():
    # The members are fitted already, so the ensemble needs other rows to judge them on.
    score = balanced_accuracy_score(y_test, ensemble.fit(X_valid, y_valid).predict(X_test))
    print(f"{name}: {score:.3f} with {len(ensemble.members_)} of {len(pool)} models")
