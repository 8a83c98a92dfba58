"""Recover the law of gravitation from noisy measurements in SI units, and save it."""

import numpy as np
import pandas as pd

import eckity_like as ek

rng = np.random.default_rng(0)
bodies = pd.DataFrame(
    {
        "star": rng.uniform(1e30, 5e30, 400),
        "planet": rng.uniform(1e24, 9e24, 400),
        "distance": rng.uniform(1e11, 4e11, 400),
        "albedo": rng.uniform(0.1, 0.9, 400),
    }
)
force = 6.674e-11 * bodies["star"] * bodies["planet"] / bodies["distance"] ** 2
measured = force + rng.normal(0, 0.01 * force.std(), 400)

model = ek.SymbolicRegressor(random_state=0).fit(bodies[:300], measured[:300])
held_out = model.score(bodies[300:], force[300:])

print(model.pareto_front_.to_string(max_colwidth=90))
print(f"force = {model.formula_}")
print(f"LaTeX: {model.to_latex(digits=4)}")
print(f"R2 against the true law on new bodies: {held_out:.6f}")

loaded = ek.SymbolicRegressor.from_json(model.to_json())

assert held_out > 0.999
assert "albedo" not in model.formula_
assert (loaded.predict(bodies) == model.predict(bodies)).all()
