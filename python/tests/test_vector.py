import gc
import multiprocessing
import sys
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from support import PASS

import furnmove


def passes(env):
    return np.full((env.num_envs, 2), PASS)


def history(env, steps=30, seed=3):
    env.action_space.seed(0)
    first, _ = env.reset(seed=seed)
    return [first, *(part for _ in range(steps) for part in env.step(env.action_space.sample())[:4])]


def same(first, second):
    return all(np.array_equal(*pair) for pair in zip(first, second, strict=True))


@pytest.mark.parametrize(("observation", "shape"), [("vision", (3, 84, 84)), ("grid", (9, 15, 15))])
def test_gymnasium_makes_it_and_its_spaces_hold(observation, shape):
    env = gymnasium.make_vec("furnmove/FurnMove-v0", 6, observation=observation, render_mode="rgb_array")
    assert env.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    env.reset(seed=0)
    observations, rewards, terminated, truncated, infos = env.step(env.action_space.sample())
    assert observations.shape == (6, 2, *shape) and observations in env.observation_space and observations.any()
    assert observations[0] in env.single_observation_space
    assert rewards.shape == terminated.shape == truncated.shape == (6,)
    assert np.array_equal(rewards, infos["agent_rewards"].sum(axis=1))
    assert len(env.render()) == 6


def test_an_ending_shows_its_last_observation_and_the_next_step_resets():
    env = furnmove.VectorEnv(5, max_steps=2)
    start, infos = env.reset(seed=0)
    assert infos["first"].all()
    env.step(passes(env))
    last, _, terminated, truncated, infos = env.step(passes(env))
    assert np.array_equal(last, start) and truncated.all() and not terminated.any() and not infos["first"].any()

    fresh, rewards, terminated, truncated, infos = env.step(env.action_space.sample())
    assert infos["first"].all() and not (rewards.any() or terminated.any() or truncated.any())
    assert np.array_equal(fresh, furnmove.VectorEnv(10).reset(seed=0)[0][5:])


def test_gymnasiums_wrappers_count_its_episodes():
    env = DictInfoToList(RecordEpisodeStatistics(furnmove.VectorEnv(3, max_steps=4, observation="grid")))
    env.reset(seed=0)
    episodes = [info["episode"] for _ in range(10) for info in env.step(passes(env))[4] if "episode" in info]
    assert [(episode["l"], round(episode["r"], 6)) for episode in episodes] == [(4, -0.08)] * 6


def test_the_seed_alone_fixes_the_result():
    one, three = (furnmove.VectorEnv(18, max_steps=7, threads=threads) for threads in (1, 3))
    expected = history(one)
    assert same(expected, history(three)) and same(expected, history(one))
    assert not same(expected, history(one, seed=4))
    assert not np.array_equal(furnmove.VectorEnv(4).reset()[0], furnmove.VectorEnv(4).reset()[0])


def test_worlds_can_be_seeded_and_reset_one_by_one():
    env = furnmove.VectorEnv(2)
    by_seed = [env.reset(seed=seed)[0] for seed in (1, 2)]
    assert np.array_equal(env.reset(seed=[1, 2])[0], [by_seed[0][0], by_seed[1][1]])
    before = env.step(passes(env))[0]
    after, infos = env.reset(options={"reset_mask": np.array([False, True])})
    assert infos["first"].tolist() == [False, True] and env.privileged.episodes().tolist() == [0, 3]
    assert np.array_equal(after[0], before[0]) and not np.array_equal(after[1], before[1])


def test_observations_are_not_copied_and_their_memory_is_used_again():
    env = furnmove.VectorEnv(8)
    observations, _ = env.reset(seed=0)
    addresses = set()
    for _ in range(10):
        observations = env.step(passes(env))[0]
        addresses.add(observations.ctypes.data)
    assert len(addresses) == 2 and observations.flags.c_contiguous and observations.flags.writeable
    assert type(observations.base.base).__name__ == "Buffer"


def test_a_view_outlives_later_steps_and_the_environment():
    env = furnmove.VectorEnv(8, max_steps=1)
    view = env.reset(seed=0)[0][3, 1]
    expected = view.copy()
    history(env)
    del env
    gc.collect()
    history(furnmove.VectorEnv(8))
    assert np.array_equal(view, expected)


def test_other_threads_run_during_a_step():
    env = furnmove.VectorEnv(256, threads=1)
    env.reset(seed=0)
    actions, results = passes(env).ravel(), []
    # The native call alone, as NumPy releases the GIL too.
    stepper = threading.Thread(target=lambda: results.extend(env._worlds.step(actions).size for _ in range(20)))
    interval = sys.getswitchinterval()
    # No thread is now made to give up the GIL, so this one goes on only if the step lets it.
    sys.setswitchinterval(1000)
    try:
        stepper.start()
        finished_meanwhile = len(results)
        stepper.join()
    finally:
        sys.setswitchinterval(interval)
    assert finished_meanwhile < len(results) == 20


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_step():
    env = furnmove.VectorEnv(16)
    expected = history(env, 3)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(0 if same(history(env, 3), expected) else 1), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_bad_actions_change_nothing():
    env = furnmove.VectorEnv(2)
    with pytest.raises(ValueError, match="every world"):
        env.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(passes(env))
    env.reset(seed=0)
    cases = [
        ([[0, 0], [0, 13]], "world 1, agent 1: the action 13"),
        ([[-1, 0], [0, 0]], "world 0, agent 0"),
        ([0, 0, 0, 0], r"shape \(2, 2\)"),
        (np.zeros((2, 2)), "float64"),
    ]
    for actions, message in cases:
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    # Any integer type and memory order will do.
    assert env.step(np.array([[PASS, PASS], [8, PASS]], np.uint8).T)[4]["steps"].tolist() == [1, 1]
    assert env.privileged.failed().tolist() == [[False, True], [False, False]]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("num_envs", 0),
        ("num_envs", 2.5),
        ("observation", "depth"),
        ("coordination", "tight"),
        ("max_steps", 251),
        ("threads", 0),
        ("render_mode", "human"),
        ("agents", 3),
        ("scenes", []),
    ],
)
def test_a_bad_setting_is_named(key, value):
    with pytest.raises((TypeError, ValueError), match=key):
        furnmove.VectorEnv(**{key: value})
