"""Programs written the way EC-KitY's users write them."""

import inspect
import random

import numpy as np
import pytest
from overrides import override

import eckity_like as ek


class OneMax(ek.SimpleIndividualEvaluator):
    @override
    def evaluate_individual(self, individual):
        return sum(individual.vector)


@pytest.mark.parametrize(
    ("name", "parameters"),
    {
        "SimpleEvolution": "population statistics breeder population_evaluator max_generation termination_checker "
        "executor max_workers random_seed",
        "Subpopulation": "evaluator creators pcr operators_sequence selection_methods elitism_rate population_size "
        "individuals higher_is_better",
        "TournamentSelection": "tournament_size replace",
        "ElitismSelection": "num_elites",
        "ThresholdFromTargetTerminationChecker": "optimal threshold",
        "BestFitnessStagnationTerminationChecker": "stagnation_generations_to_terminate",
        "Statistics": "format_string output_stream",
        "GeneticOperator": "probability arity events",
        "FailableOperator": "probability arity events attempts",
        "Creator": "events fitness_type",
        "Vector": "fitness bounds length vector",
        "BitStringVector": "fitness length bounds vector",
        "FloatVector": "fitness length bounds vector",
        "GAVectorCreator": "length gene_creator bounds vector_type fitness_type",
        "GABitStringVectorCreator": "length bounds gene_creator",
        "GAIntVectorCreator": "length gene_creator bounds",
        "GAFloatVectorCreator": "length gene_creator bounds",
        "VectorKPointsCrossover": "probability arity k",
        "VectorNPointMutation": "n probability arity cell_selector mut_val_getter success_checker events attempts",
        "BitStringVectorNFlipMutation": "probability arity events probability_for_each n",
        "IntVectorNPointMutation": "probability arity events n",
        "IntVectorOnePointMutation": "probability arity events probability_for_each",
        "FloatVectorUniformNPointMutation": "n probability arity events",
        "FloatVectorGaussNPointMutation": "n probability arity mu sigma events attempts",
        "FloatVectorGaussOnePointMutation": "probability arity mu sigma events attempts",
    }.items(),
)
def test_argument_order(name, parameters):
    assert " ".join(inspect.signature(getattr(ek, name)).parameters).startswith(parameters)


def test_onemax_with_everything_spelt_out():
    class Sizes(ek.Statistics):
        def __init__(self):
            self.rows = []
            super().__init__(None)

        def write_statistics(self, sender, data_dict):
            scores = {one: one.get_pure_fitness() for one in data_dict["population"].sub_populations[0].individuals}
            assert scores[data_dict["best_of_gen"]] == max(scores.values())
            assert scores[sender.worst_of_gen] == min(scores.values())
            self.rows.append((data_dict["generation_num"], len({one.id for one in scores})))

    algo = ek.SimpleEvolution(
        ek.Subpopulation(
            creators=ek.GABitStringVectorCreator(length=30),
            population_size=41,
            evaluator=OneMax(),
            higher_is_better=True,
            elitism_rate=1 / 300,
            operators_sequence=[
                ek.VectorKPointsCrossover(probability=0.5, k=2),
                ek.BitStringVectorNFlipMutation(probability=0.4, probability_for_each=0.05, n=30),
            ],
            selection_methods=[(ek.TournamentSelection(tournament_size=3), 1)],
        ),
        breeder=ek.SimpleBreeder(),
        population_evaluator=ek.SimplePopulationEvaluator(),
        max_workers=1,
        max_generation=200,
        termination_checker=ek.ThresholdFromTargetTerminationChecker(optimal=30, threshold=0.0),
        statistics=(sizes := Sizes()),
        random_seed=0,
    )
    events = []
    for event in ("init", "after_generation", "evolution_finished"):
        algo.register(event, lambda sender, data_dict, event=event: events.append(event))
    algo.evolve()
    algo.finish()
    last = algo.final_generation_
    assert algo.execute() == [1] * 30
    assert sizes.rows == [(generation, 41) for generation in range(1, last + 1)]
    assert events == ["init", *["after_generation"] * last, "evolution_finished"]
    assert last < 200


class Timetable(ek.Individual):
    def __init__(self, fitness, slots):
        self.slots = slots
        super().__init__(fitness)

    def execute(self):
        return self.slots


class TimetableCreator(ek.Creator):
    def __init__(self, events=None):
        super().__init__(events or ["after_creation"])

    @override
    def create_individuals(self, n_individuals, higher_is_better):
        self.created_individuals = [
            Timetable(ek.SimpleFitness(higher_is_better=higher_is_better), {c: [random.randrange(6)] for c in "abcdef"})
            for _ in range(n_individuals)
        ]
        self.publish("after_creation")
        return self.created_individuals


class Clashes(ek.SimpleIndividualEvaluator):
    def __init__(self):
        self.calls = 0

    def evaluate_individual(self, individual):
        self.calls += 1
        used = len({hours[0] for hours in individual.slots.values()})
        return float("inf") if used < 3 else 6 - used


class Trade(ek.GeneticOperator):
    def __init__(self, probability=1, arity=2, events=None):
        self.applied_individuals = None
        super().__init__(probability, arity, events)

    def apply(self, individuals):
        a, b = individuals
        course = np.random.choice(list(a.slots))
        a.slots[course], b.slots[course] = b.slots[course], a.slots[course]
        self.applied_individuals = individuals
        return a, b


class Move(ek.FailableOperator):
    @override
    def attempt_operator(self, payload, attempt_num):
        hours = random.choice(list(payload[0].slots.values()))
        hours[0] += random.randint(-3, 3)
        return 0 <= hours[0] < 6, payload

    def on_fail(self, payload):
        pass


class Duel(ek.SelectionMethod):
    def select(self, source_inds, dest_inds):
        for _ in range(len(source_inds) - len(dest_inds)):
            a, b = random.sample(source_inds, 2)
            dest_inds.append((a if a.better_than(b) else b).clone())
        return dest_inds


class ListBreeder(ek.Breeder):
    @override
    def apply_breed(self, population):
        for sub in population.sub_populations:
            chosen = []
            ek.ElitismSelection(num_elites=sub.n_elite).apply_operator((sub.individuals, chosen))
            chosen = sub.get_selection_methods()[0].select(sub.individuals, chosen)
            for operator in sub.get_operators_sequence():
                arity = operator.get_operator_arity()
                for start in range(sub.n_elite, len(chosen), arity):
                    chosen[start : start + arity] = operator.apply_operator(chosen[start : start + arity])
            sub.individuals = chosen


class NoClashes(ek.TerminationChecker):
    def __init__(self):
        super().__init__()

    @override
    def should_terminate(self, population, best_individual, gen_number):
        return gen_number >= 5 and best_individual.get_pure_fitness() == 0


@pytest.mark.parametrize("breeder", [ek.SimpleBreeder, ListBreeder])
def test_a_program_that_subclasses_everything(breeder):
    def run():
        sub = ek.Subpopulation(Clashes(), TimetableCreator(), None, [Trade(0.5), Move(0.5, 1)], [Duel()], 0.1, 12)
        algo = ek.SimpleEvolution([sub], None, breeder(), None, 100, [NoClashes()], random_seed=3).evolve()
        assert algo.n_evaluations_ == sub.evaluator.calls
        assert all(one.get_pure_fitness() == Clashes().evaluate_individual(one) for one in sub.individuals)
        return algo

    first, second = run(), run()
    assert sorted(first.execute().values()) == [[hour] for hour in range(6)]
    assert first.history_.equals(second.history_)


def test_list_habits_on_a_vector_subclass_with_a_built_in_mutation():
    class Tour(ek.Vector):
        def __init__(self, fitness, length, bounds, vector=None):
            super().__init__(fitness, bounds, length, vector)
            self.depot = "home"

    class Tours(ek.GAVectorCreator):
        def __init__(self, length):
            super().__init__(length, bounds=(1, length), vector_type=Tour)

        def create_vector(self, individual):
            individual.set_vector(random.sample(range(1, self.length + 1), self.length))

    class Prefix(ek.GeneticOperator):
        def apply(self, individuals):
            a, b = (one.get_vector() for one in individuals)
            for one, (head, rest) in zip(individuals, [(a[:3], b), (b[:3], a)], strict=True):
                one.vector = head + [city for city in rest if city not in head]
            return individuals

    def displacement(one):
        return sum(abs(one.vector.index(city) + 1 - city) for city in range(1, 9))

    sub = ek.Subpopulation(displacement, Tours(8), None, [Prefix(0.5, 2), ek.SwapMutation(0.5)], population_size=30)
    best = ek.SimpleEvolution(sub, max_generation=30, random_seed=0).evolve().best_of_run_
    assert (type(best), best.depot, best.vector) == (Tour, "home", list(range(1, 9)))
