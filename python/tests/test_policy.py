import json
import warnings
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from support import RECORDINGS, ROOT, play_first_episodes, read_recording

import furnmove
from furnmove.policy import Choice, Policy, Team


@pytest.mark.parametrize("name", sorted(path.stem for path in RECORDINGS.glob("*.json")))
@torch.no_grad()
def test_probabilities_match_the_rust_networks_over_whole_episodes(name):
    recording = read_recording(name)
    plan, episodes, policy = recording["plan"], recording["episodes"], Policy.load(ROOT / recording["checkpoint"])
    env = furnmove.VectorEnv(
        scenes="builtin:validation",
        observation=policy.config.observation,
        look=policy.look,
        max_steps=plan["max_steps"],
    )
    memory = None
    for number, steps in enumerate(episodes):
        observations, _ = env.reset(seed=None if number else plan["seed"])
        memory = memory and memory.wiped(torch.tensor([True]))
        for step in steps:
            odds = policy(torch.from_numpy(observations), memory, mute=plan["mute"])
            np.testing.assert_allclose(odds.joint()[0], step["joint"], rtol=0, atol=1e-4)
            np.testing.assert_allclose(odds.log_weights[0].exp(), step["weights"], rtol=0, atol=1e-4)
            memory = odds.remember(Choice(torch.tensor([step["component"]]), torch.tensor([step["actions"]])))
            observations, _, terminated, truncated, _ = env.step([step["actions"]])
        assert terminated[0] or truncated[0]


def test_the_shipped_checkpoint_plays_as_its_card_says():
    env, team = furnmove.VectorEnv(80, scenes="builtin:validation"), Team(Policy.load())
    succeeded = play_first_episodes(env, lambda observations, infos: team.act(observations, infos["first"]))
    # The card says 0.93; three standard errors of 80 episodes are 0.09.
    assert succeeded.mean() > 0.8


def test_the_shipped_checkpoint_is_not_blinded_by_noise():
    env, team = furnmove.VectorEnv(80, scenes="builtin:validation"), Team(Policy.load())
    random = np.random.default_rng(0)

    def act(frames, infos):
        noise = random.integers(-3, 4, frames.shape, dtype=np.int16)
        return team.act((frames + noise).clip(0, 255).astype(np.uint8), infos["first"])

    assert play_first_episodes(env, act).mean() > 0.75


@torch.no_grad()
def test_an_agents_map_agrees_with_the_room_that_it_is_not_shown():
    env, policy = furnmove.VectorEnv(40, scenes="builtin:validation", autoreset_mode="SameStep"), Policy.load()
    (frames, infos), generator = env.reset(seed=0), torch.Generator().manual_seed(0)
    starts, memory, lasts = env.privileged.poses(), None, np.ones(40, bool)
    for _ in range(12):
        choice = (odds := policy(torch.from_numpy(frames), memory)).sample(generator)
        poses, memory = env.privileged.poses(), odds.remember(choice)
        frames, *_, infos = env.step(choice.actions.numpy())
        lasts &= ~infos["first"]

    def in_own_frame(cells):
        offsets = (cells[..., :2] - poses[:, :2, :2]) @ [1, 1j] * 1j ** poses[:, :2, 2]
        return offsets[lasts].ravel().round()

    maps, start = memory.map[lasts].flatten(0, 1).numpy(), in_own_frame(starts[:, :2])
    visits = maps[np.arange(len(maps)), ((start.real + 12) * 25 + start.imag + 12).astype(int)]
    assert (abs(start) > 2).mean() > 0.3 and (visits > 0).mean() > 0.95
    errors = abs(maps[:, -3:-1] @ [1, 1j] - in_own_frame(poses[:, 3:]))[maps[:, -1] > 0.9]
    assert len(errors) > 10 and np.median(errors) < 3


def test_a_policy_tells_of_another_look_unless_that_was_asked_for():
    team = Team(Policy.load("builtin:vision-sync"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        frames = {look: furnmove.VectorEnv(look=look).reset(seed=0)[0] for look in ("boxes", "engine")}
        team.act(frames["engine"])
    env = furnmove.VectorEnv()
    with pytest.warns(UserWarning, match="learned from the 'boxes' look"):
        team.act(env.reset(seed=0)[0])
    assert env.look == "engine" and (env.reset(seed=0)[0] == frames["engine"]).all()
    assert (frames["boxes"] != frames["engine"]).any()
    with pytest.raises(ValueError, match="look: expected"):
        furnmove.VectorEnv(look="cubes")


def test_the_checkpoints_come_along():
    assert Policy.load("builtin:grid-sync").config.observation == "grid"
    with pytest.raises(ValueError, match="builtin:vision-sync, builtin:grid-sync"):
        Policy.load("builtin:grid")


def test_a_checkpoint_may_name_its_network():
    source = RECORDINGS / "grid-sync.safetensors"
    with safetensors.safe_open(source, "pt") as file:
        metadata = json.loads(file.metadata()["furnmove"])
    metadata["policy"]["network"] = "compact"
    safetensors.torch.save_file(safetensors.torch.load_file(source), "named", {"furnmove": json.dumps(metadata)})
    assert Policy.load("named").config == Policy.load(source).config


@torch.no_grad()
def test_worlds_do_not_mix_and_one_can_begin_again():
    policy = Policy.load(ROOT / "tests/fixtures/run-v1")
    observations = torch.from_numpy(furnmove.VectorEnv(2).reset(seed=0)[0])
    fresh = policy(observations)
    memory = fresh.remember(fresh.sample())
    mixed = policy(observations, memory.wiped(torch.tensor([False, True]))).log_rows
    torch.testing.assert_close(mixed[0], policy(observations, memory).log_rows[0])
    torch.testing.assert_close(mixed[1], fresh.log_rows[1])
    assert not torch.allclose(mixed[0], fresh.log_rows[0])


def test_gradients_cross_the_rounded_channel():
    policy = Policy.load()
    odds = policy(torch.from_numpy(furnmove.VectorEnv(2).reset(seed=0)[0]))
    levels = (torch.cat([odds.talk, odds.reply]).detach() + 1) * 7.5
    torch.testing.assert_close(levels, levels.round())
    assert policy.config.bits_per_step == 64
    (odds.log_weights.sum() + odds.log_rows.sum()).backward()
    assert policy.talk.output.weight.grad.any() and policy.encoder.gather.weight.grad.any()


def test_the_wrong_observations_are_refused():
    grids = torch.from_numpy(furnmove.VectorEnv(observation="grid").reset(seed=0)[0])
    for observations in (grids, grids[0], torch.zeros(1, 2, 3, 84, 84)):
        with pytest.raises(ValueError, match="observations: expected"):
            Policy.load()(observations)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda metadata, _: metadata.update(version=99), "up to version"),
        (lambda metadata, _: metadata.update(agents=4), "4 agents"),
        (lambda metadata, _: metadata.update(task="furnish"), "made for 'furnish'"),
        (lambda metadata, _: metadata["policy"].update(network="huge"), "policy.network"),
        (lambda metadata, _: metadata["policy"].update(head="central"), "the config needs a tensor"),
        (lambda metadata, _: metadata.update(renderer=99), "renderer version 99"),
        (lambda metadata, _: metadata.clear(), "not a furnmove checkpoint"),
        (lambda metadata, _: metadata["policy"].update(wings=2), "unknown to this release: wings"),
        (lambda metadata, _: metadata["policy"].update(head="hydra"), "policy.head"),
        (lambda metadata, _: metadata["policy"].update(pool=0), "policy.pool"),
        (lambda metadata, _: metadata["policy"].update(width=4096), "policy.think.weight"),
        (lambda _, tensors: tensors.pop("policy.norm.gamma"), "policy.norm.gamma"),
        (lambda _, tensors: tensors["policy.think.bias"].fill_(torch.nan), "finite"),
    ],
)
def test_a_bad_checkpoint_is_named_with_the_cause(edit, message):
    with safetensors.safe_open(RECORDINGS / "grid-sync.safetensors", "pt") as file:
        metadata = json.loads(file.metadata()["furnmove"])
    metadata["policy"]["observation"] = "vision" if message == "policy.pool" else "grid"
    tensors = safetensors.torch.load((RECORDINGS / "grid-sync.safetensors").read_bytes())
    edit(metadata, tensors)
    safetensors.torch.save_file(tensors, "bad.safetensors", {"furnmove": json.dumps(metadata)})
    with pytest.raises(ValueError, match=f"bad.safetensors: .*{message}"):
        Policy.load("bad.safetensors")


def test_a_missing_or_truncated_checkpoint_is_named():
    with pytest.raises(FileNotFoundError, match="absent"):
        Policy.load("absent")
    Path("cut").write_bytes((RECORDINGS / "grid-sync.safetensors").read_bytes()[:-10])
    with pytest.raises(ValueError, match=r"cut: .*truncated"):
        Policy.load("cut")
