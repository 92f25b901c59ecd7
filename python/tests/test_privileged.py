import numpy as np
import pytest
from support import play_first_episodes

import furnmove
from furnmove.privileged import coordination_matrices


def test_the_matrices_hold_the_coordinated_pairs():
    assert coordination_matrices().sum(axis=(1, 2)).tolist() == [16] * 4
    assert coordination_matrices("loose").sum(axis=(1, 2)).tolist() == [25] * 4
    # When the partner is turned right, my ahead is its left.
    assert coordination_matrices()[1, 4].nonzero()[0].tolist() == [7]


@pytest.mark.parametrize("coordination", ["pass-conditioned", "loose"])
def test_no_pair_outside_the_matrix_succeeds(coordination):
    env = furnmove.VectorEnv(64, observation="grid", coordination=coordination)
    env.reset(seed=0)
    env.action_space.seed(0)
    worked = set()
    for _ in range(100):
        actions = env.action_space.sample()
        allowed = env.privileged.coordination_matrix()[(np.arange(64), *actions.T)]
        succeeded = ~env.step(actions)[4]["first"] & ~env.privileged.failed().any(axis=1)
        assert allowed[succeeded].all()
        worked |= {*map(tuple, actions[succeeded])}
    assert ((1, 2) in worked) == (coordination == "loose") and len(worked) > 20


def test_the_teacher_reaches_the_goal_without_a_failed_action():
    env = furnmove.VectorEnv(40, observation="grid", teacher=True)

    def act(_observations, _infos):
        advice = env.privileged.teacher()
        under_way = advice.cost > 0
        assert np.array_equal(advice.best[(np.arange(40), *advice.actions.T)], under_way)
        assert np.array_equal(advice.best.sum(axis=(1, 2)), advice.maneuvers.sum(axis=1))
        assert not (advice.best & ~env.privileged.coordination_matrix()).any()
        assert not env.privileged.failed().any()
        return advice.actions

    assert play_first_episodes(env, act).all()


def test_the_teacher_changes_no_episode_and_must_be_asked_for():
    taught, plain = furnmove.VectorEnv(6, teacher=True), furnmove.VectorEnv(6)
    assert np.array_equal(taught.reset(seed=2)[0], plain.reset(seed=2)[0])
    with pytest.raises(RuntimeError, match="teacher=True"):
        plain.privileged.teacher()
