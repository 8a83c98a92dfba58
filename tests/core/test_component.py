import pytest

import eckity_like as ek


def test_events_reach_callbacks_until_they_unregister():
    operator, heard = ek.GeneticOperator(events=["tried"]), []
    first = operator.register("tried", lambda sender, data: heard.append((sender, data)))
    operator.publish("tried", {"n": 1})
    operator.unregister("tried", first)
    operator.publish("tried")
    assert heard == [(operator, {"n": 1})]
    with pytest.raises(ValueError, match="not registered"):
        operator.unregister("tried", first)


def test_an_unknown_event_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"no event 'tired'.*\['tried'\]"):
        ek.GeneticOperator(events=["tried"]).register("tired", print)


@pytest.mark.parametrize(
    ("base", "parameter", "hooks"),
    [
        (ek.SimpleIndividualEvaluator, "evaluator", r"evaluate_individual\(\) or evaluate_batch"),
        (ek.Creator, "creators", r"create_individuals\(\) or create_batch"),
        (ek.GeneticOperator, "operators_sequence", r"apply\(\) or apply_batch"),
        (ek.FailableOperator, "operators_sequence", "attempt_operator"),
        (ek.SelectionMethod, "selection_methods", r"select\(\) or select_indices"),
        (ek.Breeder, "breeder", r"apply_breed\(\) or breed_batch"),
    ],
)
def test_a_missing_hook_is_named_at_the_start(base, parameter, hooks):
    parts = {"evaluator": lambda one: 0, "creators": ek.GABitStringVectorCreator(3), "breeder": None}
    parts[parameter] = type("Mine", (base,), {})()
    breeder = parts.pop("breeder")
    with pytest.raises(TypeError, match=f"Mine must define {hooks}"):
        ek.SimpleEvolution(ek.Subpopulation(**parts), breeder=breeder, max_generation=0).evolve()
