import numpy as np
import pytest

import eckity_like as ek


def value(individual):
    """A score from which the genome can be read back."""
    return int("".join(map(str, individual.vector)), 2)


def bits(operators=None, evaluator=value, **options):
    creator = ek.GABitStringVectorCreator(16)
    return ek.Subpopulation(evaluator, creator, None, operators, population_size=20, higher_is_better=True, **options)


def evolve(population, algorithm=ek.SimpleEvolution, **options):
    return algorithm(population, **{"max_generation": 8, "random_seed": 1, "lineage": True, **options}).evolve()


class Set(ek.GeneticOperator):
    def __init__(self, bit, probability=1.0):
        super().__init__(probability)
        self.bit = bit

    def apply(self, individuals):
        individuals[0].vector[self.rng.integers(16)] = self.bit
        return individuals


@pytest.mark.parametrize("options", [{}, {"cache_size": 50}, {"breeder": ek.MuPlusLambdaBreeder()}])
def test_every_child_is_explained_by_its_parents_and_operators(options):
    table = evolve(bits([ek.VectorKPointsCrossover(0.5), Set(1, 0.5)]), **options).lineage_
    genome = table["fitness"].astype(int)
    assert set(table["operators"]) == {(), ("Set",), ("VectorKPointsCrossover",), ("VectorKPointsCrossover", "Set")}
    for child in table[table["generation"] > 0].itertuples():
        own, first, last = genome[child.Index], genome[child.parents[0]], genome[child.parents[-1]]
        unexplained = ((own ^ first) & (own ^ last)).item().bit_count()
        assert unexplained <= ("Set" in child.operators)
        assert len(child.parents) == 1 + ("VectorKPointsCrossover" in child.operators)
        assert child.improved == (own > max(first, last))
        assert table["generation"][list(child.parents)].max() < child.generation


@pytest.mark.parametrize(
    "algorithm",
    [ek.SimpleEvolution, ek.OnePlusLambda, lambda sub, **options: ek.IslandModel([sub, bits()], **options)],
)
def test_recording_does_not_change_the_run_and_ids_stay_with_their_individuals(algorithm):
    traced, plain = (evolve(bits(), algorithm, lineage=flag, max_generation=12) for flag in (True, False))
    assert traced.history_.equals(plain.history_)
    scores = traced.lineage_["fitness"]
    for one in (one for sub in traced.population.sub_populations for one in sub.individuals):
        assert scores[one.fitness.lineage_id] == value(one)
    assert len(traced.lineage_.query("generation > 0 and parents.str.len() == 0")) == 0


def test_alternatives_are_credited_apart_and_namesakes_are_numbered():
    run = evolve(bits([ek.OneOf([Set(0), Set(1), ek.VectorKPointsCrossover()])]))
    success = run.operator_success_.set_index("operator")
    assert success["success_rate"][["Set 1", "Set 2"]].tolist() == [0, 1]
    assert success["n_children"].tolist() == success["n_alone"].tolist()
    assert success["n_children"].sum() == len(run.lineage_) - 20
    assert set(run.lineage_[run.lineage_["operators"] == ("Set 1",)]["parents"].map(len)) == {1}


def test_a_users_selection_passes_the_parents_on():
    class First(ek.SelectionMethod):
        def select(self, source_inds, dest_inds):
            dest_inds.extend(source_inds[3].clone() for _ in range(len(source_inds) - len(dest_inds)))
            return dest_inds

    table = evolve(bits([Set(1)], selection_methods=[First()]), max_generation=1).lineage_
    assert set(table["parents"][20:]) == {(3,)}


def test_an_edit_is_a_child():
    def spoil(sender, data):
        data["population"].sub_populations[0].individuals[5].vector[0] ^= 1

    run = ek.SimpleEvolution(bits(), max_generation=1, lineage=True)
    run.register("init", spoil)
    assert run.evolve().lineage_.loc[20, ["generation", "parents", "operators"]].tolist() == [0, (5,), ("edit",)]


@pytest.mark.parametrize("limit", [None, 7, 55])
def test_ancestry_leads_from_the_first_generation_to_the_best(limit):
    run = evolve(bits(), max_evaluations=limit)
    family = run.ancestry()
    assert family["fitness"].iloc[-1] == value(run.best_of_run_)
    assert {parent for parents in family["parents"] for parent in parents} == set(family.index[:-1])
    assert family["generation"].iloc[0] == 0


def test_a_child_improves_unless_a_parent_is_as_good_in_every_objective():
    run = evolve(bits([Set(1)], lambda one: (sum(one.vector[:8]), -sum(one.vector))), ek.NSGA2Evolution)
    children = run.lineage_[20:]
    gained = children["f0"].to_numpy() > run.lineage_["f0"][[parent for (parent,) in children["parents"]]].to_numpy()
    assert 0 < gained.mean() < 1
    assert children["improved"].tolist() == gained.tolist()


def test_feasibility_and_failure_decide_before_the_score():
    def score(one):
        return np.nan if one.vector[0] else ek.Evaluation(value(one), violation=one.vector[1])

    table = evolve(bits([Set(1)], score)).lineage_
    assert set(table["improved"][table["fitness"].isna()]) == {False}
    parent_violation = table["parents"].map(lambda ids: table["violation"][ids[0]] if ids else np.nan)
    assert set(table["improved"][(table["violation"] > 0) & (parent_violation == 0)]) == {False}


def test_what_cannot_be_followed_is_refused():
    class Listwise(ek.Breeder):
        def apply_breed(self, population):
            pass

    with pytest.raises(ValueError, match="CMAES makes its individuals in another way"):
        evolve(ek.Subpopulation(ek.Sphere(3)), ek.CMAES)
    with pytest.raises(ValueError, match="Listwise makes"):
        evolve(bits(), breeder=Listwise())
    with pytest.raises(AttributeError, match="Pass lineage=True"):
        evolve(bits(), lineage=False).ancestry()
    with pytest.raises(ValueError, match="an individual that this run has made"):
        evolve(bits()).ancestry(evolve(bits(), lineage=False).best_of_run_)
