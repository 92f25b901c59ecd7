from types import SimpleNamespace

import numpy as np
import pytest
from support import RECORDINGS, read_recording

import furnmove
from furnmove.policy import Policy, Team
from furnmove.thor import ThorAdapter, to_observation


def engine_frame(observation, rows=168, columns=168):
    """Our view at another size, with other things at its sides, and read-only and strided as the engine's are."""
    kept = ((np.arange(rows) + 0.5) * 84 / rows).astype(int)
    margin = (columns - rows) // 2
    frame = np.pad(observation.transpose(1, 2, 0)[kept][:, kept], [(0, 0), (margin, margin), (0, 0)])
    frame = frame[::-1].copy()[::-1]
    frame.flags.writeable = False
    return frame


@pytest.fixture(scope="module")
def recorded():
    """Both agents' observations in the first of the shipped checkpoint's recorded episodes."""
    env = furnmove.VectorEnv(scenes="builtin:validation")
    first, _ = env.reset(seed=0)
    return [first[0], *(env.step([step["actions"]])[0][0] for step in read_recording("shipped")["episodes"][0])]


class MockController:
    """Takes actions by name, and answers with 300 × 400 frames."""

    def __init__(self):
        self.env = furnmove.ParallelEnv(scenes="builtin:validation")

    def reset(self, seed):
        self.show(self.env.reset(seed=seed)[0])

    def step(self, names):
        actions = {agent: furnmove.ACTION_NAMES.index(name) for agent, name in zip(self.env.agents, names, strict=True)}
        observations, _, terminated, _, _ = self.env.step(actions)
        self.show(observations)
        return terminated["agent_0"]

    def show(self, observations):
        frames = [engine_frame(observation, 300, 400) for observation in observations.values()]
        self.last_event = SimpleNamespace(events=[SimpleNamespace(frame=frame) for frame in frames])


def test_it_carries_the_tv_in_a_mock_engine():
    controller, adapter, successes = MockController(), ThorAdapter(Policy.load()), 0
    for seed in [0] + [None] * 7:
        controller.reset(seed)
        adapter.reset()
        while controller.env.agents:
            successes += controller.step(adapter.act_on(controller.last_event))
    assert successes >= 5


@pytest.mark.parametrize("size", [(84, 84), (252, 252), (168, 300)])
def test_recorded_frames_give_the_policys_own_actions(recorded, size):
    policy = Policy.load()
    adapter, team = ThorAdapter(policy, seed=4), Team(policy, seed=4)
    for _episode in range(2):
        for observations in recorded:
            expected = [furnmove.ACTION_NAMES[index] for index in team.act(observations[None])[0]]
            assert adapter.act([engine_frame(observation, *size) for observation in observations]) == expected
        adapter.reset()
        team.reset()


def test_slight_noise_does_not_hide_that_nothing_moved(recorded):
    def actions(jitter, noise):
        adapter = ThorAdapter(Policy.load(), noise=noise)
        frames = [engine_frame(observation) for observation in recorded[0]]
        return [adapter.act([frame ^ np.uint8(jitter * (step % 2)) for frame in frames]) for step in range(20)]

    assert actions(0, noise=0) == actions(1, noise=1) != actions(1, noise=0)


@pytest.mark.parametrize("shape", [(1, 1, 3), (50, 50, 3), (301, 200, 3), (720, 1281, 4)])
def test_any_size_keeps_its_colour(shape):
    observation = to_observation(np.full(shape, (10, 128, 255, 0)[: shape[2]], np.uint8))
    assert observation.shape == (3, 84, 84) and (observation.T == (10, 128, 255)).all()


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="vision policy"):
        ThorAdapter(Policy.load(RECORDINGS / "grid-sync.safetensors"))
    adapter, frame = ThorAdapter(Policy.load()), np.zeros((90, 90, 3), np.uint8)
    for frames in ([frame], [frame, frame / 255], [frame, frame.T], [frame, None]):
        with pytest.raises(ValueError, match=r"frames?: expected"):
            adapter.act(frames)
