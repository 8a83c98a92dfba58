@pytest.mark.parametrize("width", [1e15, 1e20])
def test_very_wide_bounds_do_not_coarsen_the_answer(width):
    bowl = ek.BatchEvaluator(lambda x: ((x - 1.5) ** 2).sum(axis=1))
    floats = ek.Subpopulation(bowl, ek.GAFloatVectorCreator(2, bounds=(-width, width)))
    assert ek.CMAES(floats, restarts=0, random_seed=0).evolve().execute() == pytest.approx([1.5, 1.5], abs=1e-9)
