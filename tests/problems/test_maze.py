import numpy as np
import pytest

import eckity_like as ek


def test_walls_cut_moves_short():
    maze = ek.Maze(["G...", "##..", "S..#"], n_moves=5, longest_move=9)
    assert maze.path([1, 9, 9, 9, -9]) == pytest.approx(
        np.array([(0.5, 0.5), (1.5, 0.5), (1.5, 1), (3, 1), (3, 3), (0, 3)]), abs=1e-5
    )
    result = maze.score_matrix(np.array([[1.0, 9, 9, 9, -9], [0, 9, 0, 0, 0], [2, 0, 0, 0, 0]]))
    assert result.fitness == pytest.approx([0, 1, np.hypot(1.5, 1.5)], abs=1e-5)
    assert result.behaviour == pytest.approx(np.array([(0, 3), (0.5, 1), (2.5, 0.5)]), abs=1e-5)


def test_no_path_crosses_a_wall():
    maze = ek.Maze()
    for moves in np.random.default_rng(0).choice([-3, -1, -0.5, 0.5, 1, 3], (100, 40)):
        path = maze.path(moves)
        points = np.linspace(path[:-1], path[1:], 20).reshape(-1, 2)
        assert (points > 0).all()
        assert not maze.plan.walls[tuple(points.astype(int).T)].any()


def test_no_elite_ends_in_a_wall():
    maze = ek.Maze()
    run = ek.MapElites(ek.Subpopulation(maze), bins=maze.plan.walls.shape, max_generation=3, random_seed=0).evolve()
    assert not maze.plan.walls[run.archive_["cell_0"], run.archive_["cell_1"]].any()


@pytest.mark.parametrize("layout", ["", "S.", "SGG", ["S.", "G"], "S?G", 3, [1, 2]])
def test_bad_layouts_are_refused(layout):
    with pytest.raises(ValueError, match="layout must"):
        ek.SimpleEvolution(ek.Subpopulation(ek.Maze(layout))).evolve()
