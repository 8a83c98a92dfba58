"""A genome of one's own: share jobs among machines so that the last one finishes early."""

import eckity_like as ek

HOURS = [23, 19, 17, 16, 14, 13, 11, 11, 9, 8, 7, 5, 4, 3]
N_MACHINES = 4


class Schedule(ek.Individual):
    """A list of jobs, by their hours, for each machine."""

    def __init__(self, machines):
        self.machines = machines

    def execute(self):
        return self.machines


class RandomSchedules(ek.Creator):
    def create_individuals(self, n_individuals, higher_is_better):
        schedules = [Schedule([[] for _ in range(N_MACHINES)]) for _ in range(n_individuals)]
        for schedule in schedules:
            for job in HOURS:
                schedule.machines[self.rng.integers(N_MACHINES)].append(job)
        return schedules


class MoveJob(ek.FailableOperator):
    """Move a job to another machine. The attempt fails if the machine that it picks has none."""

    def attempt_operator(self, payload, attempt_num):
        source, target = (payload[0].machines[index] for index in self.rng.choice(N_MACHINES, 2, replace=False))
        if not source:
            return False, payload
        target.append(source.pop(self.rng.integers(len(source))))
        return True, payload


class Makespan(ek.SimpleIndividualEvaluator):
    def evaluate_individual(self, individual):
        return max(map(sum, individual.machines))


if __name__ == "__main__":
    even_share = sum(HOURS) / N_MACHINES
    algo = ek.SimpleEvolution(
        ek.Subpopulation(Makespan(), RandomSchedules(), operators_sequence=[MoveJob(0.8), MoveJob(0.5)]),
        termination_checker=ek.ThresholdFromTargetTerminationChecker(optimal=even_share),
        random_seed=0,
    ).evolve()

    for number, jobs in enumerate(algo.execute()):
        print(f"Machine {number}: {sum(jobs)} hours, {jobs}")
    assert sorted(job for jobs in algo.execute() for job in jobs) == sorted(HOURS)
    assert algo.best_of_run_.get_pure_fitness() == even_share
