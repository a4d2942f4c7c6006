"""Small random models with integers, hinges and implications, against brute force."""

import itertools
import os

from random_models import random_model, solve


def test_answers_bounds_and_conflicts_are_right() -> None:
    conflicts = 0
    for seed in range(80):
        model = random_model(seed, variables=3, widest=11)
        states = list(itertools.product(*model.ranges.values()))
        feasible = [state for state in states if model.meets(list(model.requirements), state)]
        answer = solve(os.environ["NNP"], model, "count = 5")
        assert answer.proved, model.network()
        if feasible:
            best = sorted(map(model.objective_at, feasible), key=lambda objective: model.sign * objective)[:5]
            assert len(set(answer.states) & set(feasible)) == len(best), model.network()
            assert list(map(model.objective_at, answer.states)) == best, model.network()
            assert answer.objective == answer.bound == best[0], model.network()
            continue
        conflicts += 1
        assert answer.objective is None
        assert not any(model.meets(answer.conflict, state) for state in states), model.network()
        for fewer in itertools.combinations(answer.conflict, len(answer.conflict) - 1):
            assert any(model.meets(fewer, state) for state in states), model.network()
    assert conflicts >= 5
