import numpy as np
import pytest

import eckity_like as ek
from eckity_like.core.operator import vary
from eckity_like.core.streams import Stream


def vectors(count=4):
    return [ek.IntVector(ek.SimpleFitness(row), bounds=(0, 9999), vector=[row, row]) for row in range(count)]


def varied(*operators, count=4):
    with Stream(0):
        for operator in operators:
            operator.start_run()
        return vary(ek.Batch.from_individuals(vectors(count)), operators)


def single(function, **parameters):
    return type("Mine", (ek.GeneticOperator,), {"apply": staticmethod(function)})(**parameters)


def batched(function, **parameters):
    return type("Mine", (ek.GeneticOperator,), {"apply_batch": staticmethod(function)})(**parameters)


def add_to_first(amount):
    def apply(group):
        for one in group:
            one.vector[0] += amount
        return tuple(group)

    return apply


@pytest.mark.parametrize("arity", [1, 2, 3])
@pytest.mark.parametrize("hook", [(single, add_to_first(1)), (batched, lambda g: g.matrix + np.array([1, 0]))])
def test_whole_groups_are_drawn_and_only_they_lose_their_fitness(hook, arity):
    batch = varied(hook[0](hook[1], probability=0.3, arity=arity), count=3001)
    changed = batch.genomes.matrix[:, 0] != np.arange(3001)
    assert (batch.evaluated == ~changed).all()
    assert set(changed[:3000].reshape(-1, arity).sum(axis=1)) == {0, arity}
    assert changed.mean() == pytest.approx(0.3, abs=0.04)


def test_a_change_that_is_undone_keeps_the_fitness():
    assert varied(batched(lambda g: g.matrix + 1), batched(lambda g: g.matrix - 1)).evaluated.all()


def test_apply_sees_a_fitness_only_while_it_is_true():
    seen = []
    look = single(lambda group: seen.append(group[0].fitness.fitness) or group)
    varied(look, batched(lambda g: g.matrix + 1), look, count=2)
    assert seen == [0, 1, None, None]


def test_the_most_derived_hook_wins_and_super_works():
    class Single(ek.VectorKPointsCrossover):
        def apply(self, individuals):
            super().apply(individuals)
            return add_to_first(10)(individuals)

    class Batched(Single):
        def apply_batch(self, genomes):
            return super().apply_batch(genomes).matrix + 100

    assert varied(Single(), count=2).genomes.matrix.tolist() == [[10, 1], [11, 0]]
    assert varied(Batched(), count=2).genomes.matrix.tolist() == [[100, 101], [101, 100]]


@pytest.mark.parametrize(
    "operator", [single(lambda g: add_to_first(g[0].vector[0])(g)), batched(lambda g: g.matrix * [2, 1])]
)
def test_apply_operator_clears_the_fitness_of_what_changed(operator):
    results = [operator.apply_operator([one])[0] for one in vectors(2)]
    assert [(one.vector, one.fitness.fitness) for one in results] == [([0, 0], 0), ([2, 1], None)]


def test_a_constructor_may_skip_the_base_and_keep_its_own_rng():
    class Mine(ek.GeneticOperator):
        def __init__(self):
            self.rng = np.random.RandomState(0)

        def apply(self, individuals):
            return add_to_first(self.rng.randint(5, 6))(individuals)

    assert varied(Mine(), count=1).genomes.matrix.tolist() == [[5, 0]]


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (single(lambda group: None), r"apply\(\) must return a list of 1"),
        (single(lambda group: group[0]), r"apply\(\) must return a list of 1"),
        (single(lambda group: group[:1], arity=2), r"apply\(\) must return a list of 2"),
        (single(lambda group: [group[0].vector]), r"apply\(\) must return Individual objects"),
        (batched(lambda genomes: None), r"apply_batch\(\) must return 4 genomes"),
        (batched(lambda genomes: genomes.matrix[:1]), r"apply_batch\(\) must return 4 genomes"),
        (single(add_to_first(-1)), r"apply\(\) made an invalid individual: gene 0, -1"),
        (batched(lambda genomes: genomes.matrix / 2), r"apply_batch\(\) made an invalid individual: .*not an integer"),
    ],
)
def test_wrong_results_name_the_class_and_the_hook(operator, message):
    with pytest.raises((TypeError, ValueError), match="Mine." + message):
        varied(operator)


def test_an_override_that_would_be_passed_over_is_refused():
    class Mine(ek.GeneticOperator):
        def apply(self, individuals):
            return individuals

        def apply_operator(self, individuals):
            return individuals

    with pytest.raises(TypeError, match=r"Mine.apply_operator\(\) is not a hook"):
        varied(Mine())


def test_the_next_operator_may_repair_the_damage():
    repair = batched(lambda genomes: genomes.matrix.clip(0))
    assert varied(single(add_to_first(-2)), repair).genomes.matrix[:, 0].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("attempts", "gene"), [(3, 2), (2, 50)])
def test_each_attempt_starts_afresh_and_on_fail_comes_last(attempts, gene):
    class ThirdTime(ek.FailableOperator):
        def attempt_operator(self, payload, attempt_num):
            return attempt_num == 2, add_to_first(attempt_num)(payload)

        def on_fail(self, payload):
            return add_to_first(50)(payload)

    assert varied(ThirdTime(attempts=attempts), count=1).genomes.matrix.tolist() == [[gene, 0]]


@pytest.mark.parametrize("base", [ek.GeneticOperator, ek.FailableOperator])
def test_the_constructors_defaults_leave_class_attributes_in_force(base):
    class Mine(base):
        probability, arity = 0.2, 2

    assert (Mine().probability, Mine().arity) == (0.2, 2)
    assert (Mine(1.0, 1).probability, Mine(1.0, 1).arity) == (1.0, 1)
