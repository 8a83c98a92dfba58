"""Grammar-guided GP: evolve the program of an ant that follows a broken trail of food.

The task is like Koza's Santa Fe ant, on a trail that is generated here. The ant sees only the cell ahead, and
repeats its program until its steps run out. The grammar derives text, which a small interpreter runs.
"""

import random

import eckity_like as ek

GRAMMAR = """
<code>   ::= <line> | <line> <code>
<line>   ::= <action> | if_food <code> else <code> end
<action> ::= left | right | move
"""
STEPS = 500


def make_trail(rng, n_legs):
    """Lay straight legs that turn left or right and never come near each other. Cells are complex numbers."""
    food, place, heading = set(), 0j, 1
    for _ in range(n_legs):
        # Gaps of one or two cells lie within a leg, or at the corner where it ends.
        for has_food in [1, 1, *rng.choice([[1], [0, 1], [0, 0, 1]]), 1, *rng.choice([[], [], [0], [0, 0]])]:
            place += heading
            if has_food:
                food.add(place)
        heading = rng.choice([1j, -1j]) if heading == 1 else 1
    return food


def find_jumps(words):
    """Tell for each if_food where its else is, and for each else where its end is."""
    jumps, waiting = {}, []
    for at, word in enumerate(words):
        if word in ("else", "end"):
            jumps[waiting.pop()] = at
        if word in ("if_food", "else"):
            waiting.append(at)
    return jumps


def food_left(text, trail):
    words = text.split()
    jumps, food = find_jumps(words), set(trail)
    place, heading, at, steps = 0j, 1, 0, 0
    while food and steps < STEPS:
        word = words[at]
        if word == "move":
            place, steps = place + heading, steps + 1
            food.discard(place)
        elif word in ("left", "right"):
            heading, steps = heading * (1j if word == "left" else -1j), steps + 1
        elif word == "else" or (word == "if_food" and place + heading not in food):
            at = jumps[at]
        at = (at + 1) % len(words)
    return len(food)


trail = make_trail(random.Random(0), n_legs=16)
creator = ek.GrammarCreator(GRAMMAR, max_size=70, bloat_weight=0.001)
algo = ek.SimpleEvolution(
    ek.Subpopulation(lambda ant: food_left(ant.text, trail), creator, population_size=500),
    termination_checker=ek.ThresholdFromTargetTerminationChecker(optimal=0),
    max_generation=300,
    random_seed=0,
)
best = algo.evolve().best_of_run_

print(f"Generation {algo.final_generation_}, {food_left(best.text, trail)} of {len(trail)} pieces left:\n{best.text}")
assert food_left(best.text, trail) == 0
# It has learnt to follow trails, and not just this one.
assert food_left(best.text, make_trail(random.Random(1), n_legs=12)) == 0
