"""Group Relative Policy Optimization of a LoRA adapter. The prompt stays as it is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field

from npo_arena.agents.adapter_check import check_adapter
from npo_arena.agents.language_model import ModelAgent
from npo_arena.agents.policy import Policy, require_model_agent
from npo_arena.core.errors import ModelError, UsageError
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Episode
from npo_arena.core.scores import find_rounding_margin
from npo_arena.decoding.decoder import TrieDecoder
from npo_arena.engine.lora import Adapter
from npo_arena.trainers.base import Trainer
from npo_arena.trainers.policy_loss import Draws, PolicyLoss, build_replies, estimate_kl
from npo_arena.trainers.run import Run
from npo_arena.trainers.workload import Workload

_MOST_MEAN_GAP = 0.5  # Far above what bfloat16 explains.


class Grpo(Trainer):
    """Plays one board several times, and steps towards the episodes that scored above the others."""

    name = "grpo"
    needs_teacher = False

    group: int = Field(8, ge=2)  # Episodes on one board, shared equally among the seats.
    learning_rate: float = Field(3e-4, gt=0)
    epochs: int = Field(3, ge=1)  # Steps on each group. The clip acts from the second on.
    clip: float = Field(0.2, gt=0)
    kl: float = Field(0.0, ge=0)  # The weight of the divergence from the untrained student.
    max_gradient_norm: float = Field(1.0, gt=0)
    rank: int = Field(8, ge=1)
    alpha: float = Field(16, gt=0)
    targets: tuple[str, ...] | None = None  # Layers to adapt; None is mostly queries and values.
    pass_tokens: int = Field(1024, ge=1)  # Distinct tokens that a backward pass adds to its first reply.

    @property
    def least_budget(self) -> int:
        return self.group

    def estimate_work(self, budget: int) -> Workload:
        groups = budget // self.group
        return Workload(groups * self.group, groups * self.group, adapters=groups)

    def check_sizes(self, seats: int, budget: int) -> None:
        super().check_sizes(seats, budget)
        if self.group % seats or self.group < 2 * seats:
            raise UsageError(f"The grpo group must give each of {seats} seats an equal share of at least 2.")

    def check_student(self, student: Agent) -> None:
        model = require_model_agent(student)
        if model.decoding.temperature == 0:
            raise UsageError("GRPO learns from differences between samples, so it needs a temperature above 0.")
        if model.load_weights().precision == "int8":
            raise UsageError(
                "GRPO takes no gradient through int8. Use another precision, or leave out the method grpo."
            )
        check_adapter(model, self._make_adapter(model, seed=0), self.targets)

    def train(self, run: Run, start: Policy) -> Policy:
        student = require_model_agent(run.student)
        weights, adapter = student.load_weights(), self._make_adapter(student, run.seed)
        policy = Policy(start.prompts, adapter)
        decoder, untrained = (
            TrieDecoder(each.engine, weights.chat, student.decoding) for each in (adapter, student.adapter or weights)
        )
        optimizer = torch.optim.AdamW(adapter.parameters, lr=self.learning_rate, weight_decay=0.0)
        if checkpoint := run.restore():
            _load_state(checkpoint, adapter, optimizer)
        run.offer(policy)
        while run.left >= self.group:
            seats = run.draw(run.seats)
            starts = [
                replace(seat, sample=seat.sample * self.group + sample)
                for sample in range(self.group // run.seats)
                for seat in seats
            ]
            if not (episodes := run.play(policy, starts)):
                continue
            sides = [side for episode in episodes for side in run.list_sides(episode)]
            advantages, size = compute_advantages(sides, run.score_range), self.group * len(sides) // len(episodes)
            replies = [
                reply
                for episode, advantage in zip(sides, advantages, strict=True)
                if advantage or self.kl
                for reply in build_replies(decoder, run.learner_turns(episode), advantage / size, self.kl / size)
            ]
            record = {"equal_rewards": not any(advantages), **_summarise_group(episodes)}
            if replies:
                loss = PolicyLoss(decoder, replies, self.clip, self.pass_tokens)
                if self.kl:
                    run.compute(partial(loss.add_reference_log_probs, untrained))
                record |= run.compute(partial(self.update, adapter, optimizer, loss))
            run.note("group", **record)
            run.offer(policy)
            run.checkpoint(_collect_state(adapter, optimizer))
        return policy

    @torch.enable_grad()  # The setting belongs to the thread, which all jobs share.
    def update(self, adapter: Adapter, optimizer: torch.optim.Optimizer, loss: PolicyLoss) -> dict[str, float]:
        """Take this group's steps, and return what the record keeps of them."""
        steps, norms = [], []
        for _ in range(self.epochs):
            steps.append(loss.compute_gradient())
            norms.append(float(torch.nn.utils.clip_grad_norm_(adapter.parameters, self.max_gradient_norm)))
            if not math.isfinite(norms[-1]):
                raise UsageError("GRPO's gradient is not finite. Lower the learning rate.")
            if (gap := float(steps[0].sampler_gap.abs().mean())) > _MOST_MEAN_GAP:
                raise ModelError(
                    f"The sampler's log-probabilities differ from the trainer's by {gap:.2f}: their weights differ."
                )
            optimizer.step()
            adapter.engine.invalidate_cache()
        optimizer.zero_grad()
        return {**_summarise_steps(steps, self.clip), "gradient_norm": fmean(norms)}

    def _make_adapter(self, student: ModelAgent, seed: int) -> Adapter:
        """A student that has one goes on from a copy of it."""
        if student.adapter:
            return student.adapter.copy()
        return Adapter.create(student.load_weights(), self.rank, self.alpha, self.targets, seed)


def compute_advantages(episodes: Sequence[Episode], score_range: tuple[float, float]) -> list[float]:
    """Each score against its own seat's mean, so the first mover's edge earns nothing, over the group's deviation."""
    scores = np.array([episode.score for episode in episodes], float)
    seats = np.array([episode.start.seat for episode in episodes])
    rounding = find_rounding_margin(scores, score_range)
    for seat in set(seats):
        scores[seats == seat] -= scores[seats == seat].mean()
    scores[np.abs(scores) <= rounding] = 0.0
    return list((scores / (scores.std() or 1.0)).tolist())


def _collect_state(adapter: Adapter, optimizer: torch.optim.Optimizer) -> dict[str, NDArray[Any]]:
    """The adapter's weights and the optimiser's moments, each under the weight's place in the adapter."""
    return {
        f"{place}.{part}": tensor.detach().float().cpu().numpy()
        for place, weight in enumerate(adapter.parameters)
        for part, tensor in {"weight": weight, **optimizer.state.get(weight, {})}.items()
    }


def _load_state(arrays: Mapping[str, NDArray[Any]], adapter: Adapter, optimizer: torch.optim.Optimizer) -> None:
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        place, part = key.split(".")
        if part == "weight":
            adapter.parameters[int(place)].data.copy_(torch.tensor(array))
        else:
            moments.setdefault(int(place), {})[part] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    adapter.engine.invalidate_cache()


def _summarise_group(episodes: Sequence[Episode]) -> dict[str, float]:
    samples = (turn.choice.sampled for episode in episodes for turn in episode.turns if turn.by_learner)
    lengths = [len(sampled.reasoning_ids) for sampled in samples if sampled and sampled.log_probs]
    return {"mean": fmean(episode.score for episode in episodes), "reasoning_tokens": fmean(lengths or [0])}


def _summarise_steps(steps: Sequence[Draws], clip: float) -> dict[str, float]:
    first, ratios = steps[0], torch.cat([step.log_ratio for step in steps]).exp()
    means = {
        "ratio": first.sampler_gap.exp(),
        "ratio_error": first.sampler_gap.expm1().abs(),
        "mean_sampler_gap": first.sampler_gap.abs(),
        "largest_sampler_gap": first.sampler_gap.abs().max(),
        "clip_fraction": ((ratios - 1).abs() > clip).float(),
        "kl": estimate_kl(steps[-1].log_ratio),
        "reference_kl": first.reference_kl,
        "entropy": first.entropy,
    }
    return {name: float(values.mean()) for name, values in means.items() if values.numel()}
