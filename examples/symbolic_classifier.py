"""Find a readable formula that tells malignant tumours from benign ones, and save it."""

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import train_test_split

import eckity_like as ek

data = load_breast_cancer(as_frame=True)
labels = data.target_names[data.target]
X, X_test, y, y_test = train_test_split(data.data, labels, stratify=labels, random_state=0)

# Without class weights, the probabilities are those of patients like these.
model = ek.SymbolicClassifier(max_terms=5, class_weight=None, random_state=0).fit(X, y)
accuracy = balanced_accuracy_score(y_test, model.predict(X_test))
loss = log_loss(y_test, model.predict_proba(X_test))

print(f"log odds of {model.classes_[1]} = {model.formulas_[1]}")
print(f"On new patients: balanced accuracy {accuracy:.3f}, log loss {loss:.3f}")

loaded = ek.SymbolicClassifier.from_json(model.to_json())

assert accuracy > 0.9
assert loss < 0.25
assert (loaded.predict_proba(X_test) == model.predict_proba(X_test)).all()
