"""Does a larger tournament help on Rastrigin's function? Ten seeds each, at equal cost."""

import tempfile

import eckity_like as ek


def with_tournament(size):
    points = ek.Subpopulation(ek.Rastrigin(10), selection_methods=ek.TournamentSelection(size), population_size=50)
    return ek.SimpleEvolution(points, max_evaluations=2000)


setups = {f"tournament of {size}": with_tournament(size) for size in (2, 4, 16)}

# With a folder that lasts, running the script again makes only the missing runs. n_jobs=-1 uses every core.
with tempfile.TemporaryDirectory() as folder:
    experiment = ek.run_experiment(setups, seeds=10, folder=folder)

comparison = experiment.compare(baseline="tournament of 2")
print(comparison)
print(experiment.best_of_run(comparison.summary.index[0]))
