"""Every kind of network, between PyTorch, the program and ONNX."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from program import program, replays
from support import ROOT

import furnmove
from furnmove.checkpoint import Checkpoint
from furnmove.policy import Choice, Policy

SMALL = {"width": 12, "memory": 6, "encoding": 10, "patch_layers": [5], "components": 3, "labelled": False}
PAPER = {"network": "paper", "notices_stillness": False, "message_size": 1, "message_bits": 32}
GRID = {"observation": "grid"}
KINDS = {
    "default": {},
    "paper": PAPER,
    "paper-grid-marginal": PAPER | GRID | {"head": "marginal"},
    "paper-grid-no-comm": PAPER | GRID | {"head": "marginal-no-comm"},
    "paper-grid-central": PAPER | GRID | {"head": "central"},
    "central": {"head": "central"},
    "central-gated": GRID | {"head": "central", "core": "gated"},
    "impala-gru": {"encoder": "impala", "core": "gru", "pool": 4, "patch": 3},
    "lstm-symbols": GRID | {"core": "lstm", "channel": "symbols", "message_size": 1},
    "three": {"agents": 3, "labelled": True, "components": 15},
    "three-central": {"agents": 3, "head": "central"},
    "lift": {"task": "furnlift", "labelled": True, "components": 15},
    "lift-symbols": {"task": "furnlift", "channel": "symbols", "message_size": 1},
}


def made(kind):
    """With weights large enough that every layer shows in the probabilities."""
    torch.manual_seed(0)
    policy = Policy(replace(Policy.load().config, **SMALL | KINDS[kind]))
    for parameter in policy.parameters():
        parameter.data *= (3 if policy.config.head == "central" else 2) if parameter.dim() == 2 else 1
    return policy


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_the_program_runs_a_saved_network_as_pytorch_does(kind):
    made(kind).save("made.safetensors")
    policy = Policy.load("made.safetensors")
    config, scene = policy.config, ROOT / "scenes/validation/validation-00.json"
    variant = ("--task", config.task, "--agents", config.agents, "--scenes", scene)
    program("eval", "--checkpoint", "made.safetensors", *variant, "--episodes", 1, "--record", "played", "--gifs", 0)
    steps = replays("played")[0]["steps"][:6]
    if (config.task, config.agents) == ("furnmove", 2):
        env = furnmove.VectorEnv(scenes=scene, observation=config.observation)
        views = [env.reset(seed=0)[0][0], *(env.step([step["actions"]])[0][0] for step in steps)]
    else:
        program("render", *variant, "--out", "start")
        views = [
            np.stack([Image.open(f"start/agent{agent}.png") for agent in range(config.agents)]).transpose(0, 3, 1, 2)
        ]

    # A replay does not say which component was drawn, so each is tried in a world of its own.
    worlds, memory = policy.memory_sizes["component"], None
    for view, step in zip(views, steps):
        odds = policy(torch.from_numpy(np.stack([view] * worlds)), memory)
        errors = (odds.joint().flatten(1) - torch.tensor(step["joint_policy"]).flatten()).abs().amax(1)
        assert errors.min() < 1e-4
        memory = odds.remember(Choice(torch.arange(worlds), torch.tensor([step["actions"]] * worlds)))
        kept = [part[errors.argmin().expand(worlds)] for part in memory[:2]]
        memory = memory._replace(state=kept[0], heard_reply=kept[1])


def test_saving_keeps_a_checkpoint_whole_and_adds_to_its_history():
    policy, old = Policy.load(), Checkpoint.read("builtin:vision")
    policy.save("new/same.safetensors")
    new = Checkpoint.read("new/same.safetensors")
    assert (new.config, new.look, new.training) == (old.config, old.look, old.training)
    torch.testing.assert_close(new.tensors | new.others, old.tensors | old.others, atol=0, rtol=0)

    policy.save("tuned", look="boxes", scenes="builtin:validation", steps=5)
    result = program("eval", "--checkpoint", "tuned", "--episodes", 1)
    assert result["checkpoint"]["steps"] == old.training["counters"]["steps"] + 5
    assert result["look"] == "boxes" and result["training_scenes"] == ["validation-00"]


def test_what_the_program_could_not_read_is_not_saved():
    Path("kept").write_text("old")
    policy = Policy.load()
    policy.think.bias.data[0] = torch.nan
    with pytest.raises(ValueError, match=r"policy\.think\.bias must hold finite"):
        policy.save("kept")
    policy.mine = torch.nn.Linear(2, 2)
    with pytest.raises(ValueError, match=r"mine\.bias: the program runs only"):
        policy.save("kept")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_the_papers_network_of_the_first_release_loads():
    assert Policy.load(ROOT / "tests/fixtures/paper-v1.safetensors").config.network == "paper"


def test_only_a_network_that_keeps_to_the_rules_is_an_agent():
    for kind, cause in {"central": "central head", "three": "not 'furnmove' with 3"}.items():
        with pytest.raises(ValueError, match=cause):
            made(kind).agent()


@pytest.mark.parametrize("kind", ["shipped", "paper-grid-central"])
@torch.no_grad()
def test_onnx_computes_what_pytorch_does(kind):
    policy = Policy.load() if kind == "shipped" else made(kind)
    policy.export_onnx("policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    for worlds in (1, 4):
        env = furnmove.VectorEnv(worlds, observation=policy.config.observation)
        views, memory, generator = env.reset(seed=0)[0], None, torch.Generator().manual_seed(0)
        kept = np.zeros((worlds, *session.get_inputs()[1].shape[1:]), np.float32)
        component, actions = np.full(worlds, -1), np.full((worlds, 2), -1)
        for _ in range(6):
            inputs = {"observations": views, "memory": kept, "last_component": component, "last_actions": actions}
            log_weights, log_rows, kept, _, _ = session.run(None, inputs)
            odds = policy(torch.from_numpy(views), memory)
            np.testing.assert_allclose(np.exp(log_weights), odds.log_weights.exp(), atol=1e-4)
            np.testing.assert_allclose(np.exp(log_rows), odds.log_rows.exp(), atol=1e-4)
            choice = odds.sample(generator)
            memory, component, actions = odds.remember(choice), choice.component.numpy(), choice.actions.numpy()
            views = env.step(actions)[0]
