"""Every algorithm on every genome: it keeps the contract, or refuses at the start and says what it needs."""

import inspect
import random
import zlib

import pytest

import eckity_like as ek

NAMES = ["x", "y"]
CONSTANTS = {"terminal_set": NAMES, "erc_range": (-1.0, 1.0)}


class Word(ek.Individual):
    def __init__(self, letters):
        self.letters = letters

    def __str__(self):
        return "".join(self.letters)


class Typo(ek.GeneticOperator):
    def apply(self, individuals):
        individuals[0].letters[random.randrange(8)] = random.choice("abc")
        return individuals


class WordCreator(ek.Creator):
    def create_individuals(self, n_individuals, higher_is_better):
        return [Word(random.choices("abc", k=8)) for _ in range(n_individuals)]


GENOMES = {
    "floats": lambda: ek.GAFloatVectorCreator(4, bounds=(-2, 2)),
    "bits": lambda: ek.GABitStringVectorCreator(16),
    "integers": lambda: ek.GAIntVectorCreator(6, bounds=(0, 9)),
    "permutations": lambda: ek.GAPermutationCreator(8),
    "mixed": lambda: ek.MixedCreator({"rate": ek.LogFloat(1e-3, 1), "kind": ek.Choice(["a", "longer"])}),
    "trees": lambda: ek.HalfCreator(**CONSTANTS),
    "multi-trees": lambda: ek.MultiTreeCreator(ek.HalfCreator(**CONSTANTS)),
    "grids": lambda: ek.CGPCreator(2, 6, **CONSTANTS),
    "registers": lambda: ek.LinearGPCreator(**CONSTANTS),
    "derivations": lambda: ek.GrammarCreator("<e> ::= <e> + <e> | sin(<e>) | x | y", max_depth=6),
    "own class": WordCreator,
}
PUBLIC = [kind for kind in map(ek.__getattr__, ek.__all__) if inspect.isclass(kind)]
ALGORITHMS = [kind for kind in PUBLIC if issubclass(kind, ek.Algorithm) and not inspect.isabstract(kind)]


def text(one):
    return repr(one.vector) if isinstance(one, ek.Vector) else str(one)


def rugged(*individuals):
    return zlib.crc32("".join(map(text, individuals)).encode()) / 2**32


def takes(kind, genome):
    if issubclass(kind, ek.SamplingAlgorithm):
        return genome == ("permutations" if kind is ek.AntColony else "floats")
    return True


def build(kind, genome, **options):
    def with_behaviour(one):
        return ek.Evaluation(rugged(one), behaviour=rugged(one, one))

    evaluator = {
        ek.CooperativeCoevolution: lambda team: rugged(*team),
        ek.CompetitiveCoevolution: lambda one, other: rugged(one, other) - 0.5,
    }.get(kind, with_behaviour)
    if issubclass(kind, ek.MultiObjectiveAlgorithm):
        evaluator = lambda one: (rugged(one), rugged(one, one))  # noqa: E731
    operators = [Typo()] if genome == "own class" and takes(kind, genome) else None
    count = 2 if kind in (ek.CooperativeCoevolution, ek.CompetitiveCoevolution, ek.IslandModel) else 1
    parts = [ek.Subpopulation(evaluator, GENOMES[genome](), None, operators, population_size=10) for _ in range(count)]
    options |= {"behaviour_bounds": (0, 1)} if kind is ek.MapElites else {}
    return kind(parts, **{"max_generation": 4, "random_seed": 1} | options)


def outcome(algorithm):
    everyone = [text(one) for part in algorithm.population.sub_populations for one in part.individuals]
    return algorithm.history_.to_csv(float_format=float.hex), text(algorithm.best_of_run_), everyone


@pytest.mark.parametrize("genome", GENOMES)
@pytest.mark.parametrize("kind", ALGORITHMS, ids=lambda kind: kind.__name__)
def test_a_pairing_repeats_steps_and_resumes_or_is_refused(kind, genome, tmp_path):
    if not takes(kind, genome):
        with pytest.raises(ValueError, match=f"{kind.__name__} needs .* use SimpleEvolution"):
            build(kind, genome).start()
        return
    expected = outcome(build(kind, genome).evolve())
    stepped = build(kind, genome)
    while not stepped.finished:
        stepped.evaluate(stepped.ask())
        stepped.tell()
    build(kind, genome, max_generation=2, checkpoint=tmp_path / "run").evolve()
    assert outcome(stepped) == outcome(build(kind, genome, checkpoint=tmp_path / "run").evolve(resume=True)) == expected
