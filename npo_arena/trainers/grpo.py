"""Group Relative Policy Optimization of a LoRA adapter. The prompt stays as it is."""

from collections.abc import Sequence
from dataclasses import replace
from operator import not_

import numpy as np
import torch
from pydantic import Field

from npo_arena.agents.policy import Policy, as_model
from npo_arena.core.errors import ModelError, UsageError
from npo_arena.core.protocols import Agent
from npo_arena.core.records import Episode
from npo_arena.decoding.reply import TrieDecoder
from npo_arena.experiment.run import Run
from npo_arena.models.lora import Adapter
from npo_arena.trainers import gradient
from npo_arena.trainers.base import Trainer

_MOST_MEAN_GAP = 0.5  # Far above what bfloat16 explains.


class Grpo(Trainer):
    name = "grpo"
    needs_teacher = False

    group: int = Field(8, ge=2)  # Episodes on one board, shared equally among the seats.
    learning_rate: float = Field(3e-4, gt=0)
    epochs: int = Field(3, ge=1)  # Steps on each group. The clip acts from the second on.
    clip: float = Field(0.2, gt=0)
    kl: float = Field(0.0, ge=0, exclude_if=not_)  # The weight of the divergence from the untrained student.
    max_gradient_norm: float = Field(1.0, gt=0)
    rank: int = Field(8, ge=1)
    alpha: float = Field(16, gt=0)
    targets: tuple[str, ...] | None = None  # Layers to adapt; None is PEFT's choice, mostly queries and values.
    pass_tokens: int = Field(1024, ge=1)  # Distinct tokens in one backward pass, which bounds memory.

    @property
    def least_budget(self) -> int:
        return self.group

    def check_sizes(self, seats: int, budget: int) -> None:
        super().check_sizes(seats, budget)
        if self.group % seats or self.group < 2 * seats:
            raise UsageError(f"The grpo group must give each of {seats} seats an equal share of at least 2.")

    def check_student(self, student: Agent) -> None:
        as_model(student).with_adapter(self._adapter(student, seed=0))

    def train(self, run: Run, start: Policy) -> Policy:
        student = as_model(run.student)
        weights, adapter = student.weights(), self._adapter(student, run.seed)
        policy = Policy(start.prompts, adapter)
        decoder, untrained = (TrieDecoder(each.engine, weights.chat, student.decoding) for each in (adapter, weights))
        optimizer = torch.optim.AdamW(adapter.parameters, lr=self.learning_rate, weight_decay=0.0)
        while run.left >= self.group:
            seats = run.draw(run.seats)
            starts = [
                replace(seat, sample=seat.sample * self.group + sample)
                for sample in range(self.group // run.seats)
                for seat in seats
            ]
            episodes = run.play(policy, starts)
            replies = [
                reply
                for episode, advantage in zip(episodes, advantages(episodes), strict=True)
                if advantage or self.kl
                for reply in gradient.replies(
                    decoder, run.learner_turns(episode), advantage / self.group, self.kl / self.group
                )
            ]
            gap: dict[str, float] = {}
            if replies and not student.is_local:
                replies, gaps = gradient.corrected(decoder, replies, self.pass_tokens)
                gap = _checked_gap(gaps.abs())
            if replies and self.kl:
                replies = gradient.anchored(untrained, replies, self.pass_tokens)
            for _ in range(self.epochs if replies else 0):
                gradient.fitted(decoder, replies, self.clip, self.pass_tokens)
                if not torch.nn.utils.clip_grad_norm_(adapter.parameters, self.max_gradient_norm).isfinite():
                    raise ModelError("GRPO's gradient is not finite. Lower the learning rate.")
                optimizer.step()
                optimizer.zero_grad()
                adapter.engine.forget()
            scores = [episode.score for episode in episodes]
            run.note("group", mean=float(np.mean(scores)), equal_rewards=not any(advantages(episodes)), **gap)
            run.offer(policy)
        return policy

    def _adapter(self, student: Agent, seed: int) -> Adapter:
        return Adapter.fresh(as_model(student).weights(), self.rank, self.alpha, self.targets, seed)


def _checked_gap(gaps: torch.Tensor) -> dict[str, float]:
    if not (mean := float(gaps.mean())) <= _MOST_MEAN_GAP:
        raise ModelError(
            f"The server's log-probabilities differ from the trainer's by {mean:.2f}: their weights differ."
        )
    return {"mean_sampler_gap": mean, "largest_sampler_gap": float(gaps.max())}


def advantages(episodes: Sequence[Episode]) -> list[float]:
    """Each score against its own seat's mean, so the first mover's edge earns nothing, over the group's deviation."""
    scores = np.array([episode.score for episode in episodes])
    seats = np.array([episode.start.seat for episode in episodes])
    for seat in set(seats):
        own = scores[seats == seat]
        scores[seats == seat] = own - own.mean() if np.ptp(own) else 0.0  # A mean's rounding is not a difference.
    return list((scores / (scores.std() or 1.0)).tolist())
