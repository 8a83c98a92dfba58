import numpy as np
import pytest

import eckity_like as ek


def mapped(higher_is_better=False, bins=(2, 3, 2)):
    creator = ek.GAFloatVectorCreator(3, bounds=(0, 6))
    evaluator = ek.BatchEvaluator(lambda x: ek.Evaluation(x.sum(axis=1), behaviour=x), higher_is_better)
    seeds = [[1.0, 1.0, 1.0], [1.0, 1.0, 5.0], [5.0, 3.0, 1.0]]
    subpopulation = ek.Subpopulation(evaluator, creator, population_size=3, individuals=seeds)
    return ek.MapElites(subpopulation, behaviour_bounds=(0, 6), bins=bins, max_generation=0).evolve()


@pytest.mark.parametrize(("higher_is_better", "best"), [(False, 3), (True, 7)])
def test_a_cell_shows_the_best_over_the_other_dimensions(higher_is_better, best):
    (image,) = ek.plot_archive(mapped(higher_is_better)).images
    assert image.get_array().tolist() == [[best, None], [None, 9], [None, None]]
    assert (image.origin, list(image.get_extent())) == ("lower", [0, 6, 0, 6])
    assert (sum(image.to_rgba(9)) > sum(image.to_rgba(best))) == higher_is_better


def test_other_dimensions_and_literal_labels(odd_names, literal_texts):
    ax = ek.plot_archive(mapped(), dimensions=(2, 0), labels=odd_names[:2])
    assert ax.images[0].get_array().tolist() == [[3, 7], [9, None]]
    assert set(odd_names[:2]) <= literal_texts(ax)
    assert ek.plot_archive(mapped(), dimensions=1).images[0].get_array().tolist() == [[3, 9, None]]
    assert ek.plot_archive(mapped(bins=10**6)).images[0].get_array().count() == 2


@pytest.mark.parametrize("dimensions", [3, (0, 0), (0, 1, 2), "x", ()])
def test_bad_dimensions_are_refused(dimensions):
    with pytest.raises(ValueError, match="dimensions must"):
        ek.plot_archive(mapped(), dimensions=dimensions)


def test_a_maze_shows_its_walls_the_best_path_and_the_ends():
    maze = ek.Maze(["#G.", "S.."], n_moves=4)
    subpopulation = ek.Subpopulation(maze, population_size=9)
    run = ek.NoveltySearch(subpopulation, max_generation=2, random_seed=0).evolve()
    ax = ek.plot_maze(run)
    assert ax.images[0].get_array().tolist() == [[0, 0, 0], [1, 0, 0]]
    assert np.array_equal(ax.lines[0].get_xydata(), maze.path(run.best_of_run_))
    assert np.array_equal(ax.collections[0].get_offsets(), subpopulation.batch.details["behaviour"])
