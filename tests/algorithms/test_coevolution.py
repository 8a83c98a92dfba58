import itertools
import math
import random

import numpy as np
import pytest

import eckity_like as ek


def floats(evaluator, count=3, length=2, size=30, **options):
    creator = ek.GAFloatVectorCreator(length, bounds=(-5, 5))
    return [ek.Subpopulation(evaluator, creator, population_size=size, **options) for _ in range(count)]


def coupled(x):
    return (x.sum(axis=1) - 6) ** 2 + 0.1 * ((x - 1) ** 2).sum(axis=1)


def team_cost(team):
    return coupled(np.array([team.vector]))[0]


def cooperate(subpopulations, generations=15, **options):
    return ek.CooperativeCoevolution(subpopulations, max_generation=generations, random_seed=0, **options).evolve()


@pytest.mark.parametrize("simultaneous", [False, True])
def test_the_result_is_the_best_team_ever_scored(simultaneous):
    seen = {}

    def recorded(team):
        seen[len(seen), *team.vector] = team_cost(team)
        return team_cost(team)

    algorithm = cooperate(floats(recorded), simultaneous=simultaneous)
    best = algorithm.best_of_run_
    assert best.get_pure_fitness() == team_cost(best) == min(seen.values())
    assert algorithm.n_evaluations_ == len(seen) and not algorithm.noisy_
    assert algorithm.execute() == [member.vector for member in best] and len(algorithm.history_) == 16


def test_taking_turns_never_loses_ground_and_solves_a_coupled_problem():
    history = cooperate(floats(ek.BatchEvaluator(coupled)), 150).history_
    assert (np.diff(history[["best_0", "best_1", "best_2"]][2:].to_numpy().ravel()) <= 0).all()
    assert history.best_of_run.iloc[-1] < 0.2 * history.best_of_run[3]


def test_a_batch_function_gets_the_teams_genes_side_by_side():
    assert cooperate(floats(ek.BatchEvaluator(coupled))).execute() == cooperate(floats(team_cost)).execute()


def test_team_mates_are_the_best_of_the_others():
    algorithm = ek.CooperativeCoevolution(parts := floats(None), random_seed=0)
    algorithm.tell(list(map(team_cost, algorithm.ask())))
    for turn in (0, 1, 2, 0):
        best = [part.get_best_individual().vector for part in parts]
        teams = algorithm.ask()
        assert all(team[i].vector == best[i] for team in teams[:25] for i in range(3) if i != turn)
        algorithm.tell(list(map(team_cost, teams)))
    assert algorithm.generation_num == 1


def test_members_may_be_of_different_kinds():
    x = np.linspace(-1, 1, 20)

    def error(team):
        tree, offset = team
        return np.abs(tree.execute(x=x) + offset.vector[0] - (x * x + 40)).mean()

    creators = ek.HalfCreator(terminal_set=["x"], bloat_weight=1e-6), ek.GAIntVectorCreator(1, bounds=(0, 50))
    best = cooperate([ek.Subpopulation(error, creator) for creator in creators], 30).best_of_run_
    assert best.get_pure_fitness() == error(best) < 0.2
    assert best.get_augmented_fitness() == pytest.approx(error(best) + 1e-6 * best[0].size(), abs=1e-12)


def test_an_edit_to_the_scored_member_is_kept_and_team_mates_are_copies():
    def rounding(team):
        for member in team:
            member.vector[0] = float(round(member.vector[0]))
        return team_cost(team)

    cooperate(parts := floats(rounding), 3)
    assert all(one.vector[0].is_integer() for part in parts for one in part.individuals)


def test_constraints_cache_and_local_search_see_whole_teams():
    options = {"constraints": lambda team: sum(team.vector) - 3, "operators_sequence": ek.LocalSearch(steps=2)}
    best = cooperate(floats(team_cost, **options), cache_size=500).best_of_run_
    assert best.feasible and 2.9 < sum(best.vector) <= 3 and best.get_pure_fitness() == team_cost(best)


def test_failing_first_representatives_do_not_block_the_search():
    def fussy(team):
        return team_cost(team) if min(member.vector[0] for member in team) > -2 else math.nan

    assert cooperate(floats(fussy, individuals=[[-4, 0]])).best_of_run_.get_pure_fitness() < 5


def test_private_noise_is_found():
    private = random.Random(0)
    assert cooperate(floats(lambda team: team_cost(team) + private.random()), 2).noisy_


def bits(evaluator, length=12, **options):
    options = {"population_size": 20, "higher_is_better": True, **options}
    return ek.Subpopulation(evaluator, ek.GABitStringVectorCreator(length), **options)


def compete(population, generations=15, **options):
    return ek.CompetitiveCoevolution(population, max_generation=generations, random_seed=0, **options).evolve()


def margin(first, second):
    return sum(first.vector) - sum(second.vector)


class Margins(ek.MatchEvaluator):
    batch = True

    def __init__(self):
        pass

    def play(self, first, second):
        return first.sum(axis=1)[:, None] - second.sum(axis=1)


@pytest.mark.parametrize("count", [1, 2])
def test_an_arms_race_is_the_same_in_every_form(count):
    forms = margin, lambda a, b: (margin(a, b), margin(b, a)), Margins()
    runs = [compete([bits(form) for _ in range(count)], 25) for form in forms]
    assert all(run.history_.equals(runs[0].history_) for run in runs)
    assert all(sum(sub.get_best_individual().vector) == 12 for sub in runs[0].population.sub_populations)


def test_each_side_keeps_its_place_and_gets_its_own_mean_result():
    def play(first, second):
        assert (len(first.vector), len(second.vector)) == (12, 5)
        return sum(first.vector) * 100 + sum(second.vector), sum(second.vector) * 100 + sum(first.vector)

    compete(parts := [bits(play), bits(play, 5)], 0, n_opponents=20)
    for part, rivals in (parts, parts[::-1]):
        mean = np.mean([sum(one.vector) for one in rivals.individuals])
        assert all(one.get_pure_fitness() == pytest.approx(100 * sum(one.vector) + mean) for one in part.individuals)


def test_in_one_population_moving_first_is_no_advantage():
    assert set(compete(bits(lambda first, second: 1), 2).history_[["best", "worst"]].to_numpy().ravel()) == {0}


def test_the_result_is_the_latest_champion_though_early_scores_were_higher():
    algorithm = compete(bits(margin), 40)
    assert sum(algorithm.execute()) == 12
    assert algorithm.best_of_run_.get_pure_fitness() == algorithm.history_.best[40] < algorithm.history_.best.max()


def test_the_hall_of_fame_is_bounded_distinct_and_supplies_opponents():
    champions, games = [], itertools.count()

    def play(first, second):
        next(games)
        return margin(first, second)

    algorithm = ek.CompetitiveCoevolution(
        bits(play, 200), n_opponents=3, n_famous_opponents=2, hall_of_fame_size=4, max_generation=12, random_seed=0
    )
    algorithm.register(
        "after_generation", lambda _, data: champions.append((sum(data["best_of_gen"].vector), next(games)))
    )
    (hall,) = algorithm.evolve().hall_of_fame_
    assert len({tuple(one.vector) for one in hall}) == 4 and sum(hall[-1].vector) == champions[-1][0]
    assert champions[-1][1] - champions[-2][1] - 1 == 20 * (3 + 2) * 2


def test_a_game_may_use_its_players_up():
    def destructive(first, second):
        result = margin(first, second)
        first.vector.clear()
        second.vector.clear()
        return result

    assert compete(bits(destructive), 3).history_.equals(compete(bits(margin), 3).history_)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ek.CooperativeCoevolution(floats(team_cost, 1)), "two or more"),
        (lambda: ek.CooperativeCoevolution([bits(len), *floats(len)]), "one higher_is_better"),
        (lambda: ek.CooperativeCoevolution(floats(lambda team: (1, 2))), "one objective"),
        (lambda: ek.CompetitiveCoevolution(floats(margin)), "one subpopulation, or two"),
        (lambda: ek.CompetitiveCoevolution(bits(ek.BatchEvaluator(coupled))), "MatchEvaluator"),
        (lambda: ek.CompetitiveCoevolution(bits(margin), n_opponents=0), "n_opponents"),
        (lambda: ek.CompetitiveCoevolution(bits(lambda a, b: "win")), "a number, or a pair"),
        (lambda: ek.CompetitiveCoevolution(bits(ek.MatchEvaluator(lambda a, b: a, batch=True))), "table of shape"),
        (lambda: ek.CompetitiveCoevolution(bits(ek.MatchEvaluator())), "must define play"),
        (lambda: ek.SimpleEvolution(bits(ek.MatchEvaluator(margin))), "needs opponents"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build().evolve()


def fragile(first, second):
    return margin(first, second) / (first.vector[0] * second.vector[0])


def undefined(first, second):
    return margin(first, second) if first.vector[0] and second.vector[0] else math.nan


def undefined_table(first, second):
    return np.where(first[:, :1] & second[:, 0], first.sum(axis=1)[:, None] - second.sum(axis=1), np.nan)


@pytest.mark.filterwarnings("ignore:An evaluation failed")
@pytest.mark.parametrize("game", [fragile, undefined, ek.MatchEvaluator(undefined_table, batch=True)])
def test_a_player_that_fails_takes_nobody_with_it(game):
    algorithm = compete(bits(game), 25, on_error="worst")
    assert np.isfinite(algorithm.history_.best).all() and algorithm.history_.n_failed[0] > 0
    assert algorithm.execute() == [1] * 12 and algorithm.best_of_run_.feasible


def test_a_game_that_raises_stops_the_run_by_default():
    with pytest.raises(ZeroDivisionError):
        compete(bits(fragile))


class Overriding(ek.MatchEvaluator):
    def evaluate_individual(self, individual):
        return 100


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        (ek.CooperativeCoevolution([*floats(team_cost, 1, constraints=team_cost), *floats(team_cost, 1)]), "the same"),
        (ek.CooperativeCoevolution([*floats(team_cost, 1), *floats(lambda team: 0, 1)]), "the same"),
        (ek.CooperativeCoevolution([ek.Subpopulation(ek.RegressionEvaluator([[1]], [1])) for _ in "ab"]), "MultiTree"),
        (ek.CompetitiveCoevolution(bits(Overriding(margin))), "Move its logic"),
    ],
)
def test_what_would_be_ignored_is_refused(algorithm, message):
    with pytest.raises((ValueError, TypeError), match=message):
        algorithm.evolve()
