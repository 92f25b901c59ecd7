"""Trains with Stable-Baselines3's PPO, and prints the success in held-out rooms before and after.

Stable-Baselines3 has one learner, so this is a central controller: it sees both agents' observations, and
picks one of the 16 coordinated pairs of actions. That takes the privileged coordination matrix, so it is a
baseline and not a legal pair of agents.
"""

import argparse
import json
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

import furnmove

COORDINATED_PAIRS = 16


def side_by_side(observations: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The agents' channels as those of one picture."""
    return observations.reshape(len(observations), -1, *observations.shape[-2:])


def joint_actions(env: furnmove.VectorEnv, choices: NDArray[np.int64]) -> NDArray[np.int64]:
    """Pairs are listed by agent 0's action, so a choice means the same in agent 0's view at any headings."""
    pairs = np.argwhere(env.privileged.coordination_matrix())[:, 1:].reshape(env.num_envs, COORDINATED_PAIRS, 2)
    return pairs[np.arange(env.num_envs), choices]


class CentralControl(VecEnv):
    """Stable-Baselines3's own vector API, which resets a world within the step that ends its episode."""

    def __init__(self, env: furnmove.VectorEnv) -> None:
        self.env = env
        one = env.agent_observation_space
        super().__init__(
            env.num_envs,
            spaces.Box(0, one.high.max(), (env.num_agents * one.shape[0], *one.shape[1:]), np.uint8),
            spaces.Discrete(COORDINATED_PAIRS),
        )

    def reset(self) -> NDArray[np.uint8]:
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        return side_by_side(observations)

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self.choices = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, _ = self.env.step(joint_actions(self.env, self.choices))
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in ended]
        for world in ended.nonzero()[0]:
            infos[world] = {
                "terminal_observation": side_by_side(observations)[world],
                "TimeLimit.truncated": truncated[world],
                "is_success": terminated[world],
            }
        if ended.any():
            observations, _ = self.env.reset(options={"reset_mask": ended})
        return side_by_side(observations), rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("the worlds of a batch are not separate objects")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def success(model: PPO, env: furnmove.VectorEnv) -> float:
    """Of each world's first episode, with sampled actions."""
    observations, _ = env.reset(seed=0)
    succeeded, running = np.zeros(env.num_envs, dtype=np.bool_), np.ones(env.num_envs, dtype=np.bool_)
    while running.any():
        choices, _ = model.predict(side_by_side(observations))
        observations, _, terminated, truncated, _ = env.step(joint_actions(env, choices))
        succeeded |= running & terminated
        running &= ~(terminated | truncated)
    return float(succeeded.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observation", choices=["grid", "vision"], default="grid")
    parser.add_argument("--steps", type=int, default=100_000, help="joint steps of training")
    parser.add_argument("--episodes", type=int, default=200, help="for each evaluation")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="runs/sb3.zip", help="where the model is saved")
    args = parser.parse_args()

    rooms = furnmove.generate_scenes(200, seed=args.seed)
    training = furnmove.VectorEnv(64, scenes=rooms, observation=args.observation, max_steps=64)
    held_out = furnmove.VectorEnv(args.episodes, scenes="builtin:validation", observation=args.observation)
    model = PPO(
        "MlpPolicy" if args.observation == "grid" else "CnnPolicy",
        VecMonitor(CentralControl(training)),
        n_steps=32,
        batch_size=256,
        n_epochs=2,
        learning_rate=1e-3,
        gamma=0.8,
        ent_coef=0.02,
        seed=args.seed,
        verbose=1,
    )
    before = success(model, held_out)
    model.learn(args.steps, log_interval=10)
    model.save(args.out)
    print(json.dumps({"steps": model.num_timesteps, "success_before": before, "success": success(model, held_out)}))


if __name__ == "__main__":
    main()
