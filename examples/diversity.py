"""A genetic algorithm walks into a maze's dead end, novelty finds the way round, and MAP-Elites maps the floor."""

import eckity_like as ek

if __name__ == "__main__":
    for algorithm in (ek.SimpleEvolution, ek.NoveltySearch, ek.EyAL):
        run = algorithm(ek.Subpopulation(ek.Maze()), max_generation=50, random_seed=0).evolve()
        print(f"{algorithm.__name__} ends {run.best_of_run_.get_pure_fitness():.1f} cells from the goal.")

    mapped = ek.MapElites(ek.Subpopulation(ek.Maze()), bins=[15, 12], max_generation=100, random_seed=0).evolve()
    print(f"MapElites has a way to {len(mapped.elites_)} cells. The nearest to the goal:")
    print(mapped.archive_.head())
