"""An episode's text as JSON, with the rules that open every observation kept once."""

import json
from typing import Any

from npo_arena.core.records import Choice, Episode, Outcome, Sampled, Start, Turn

_OPTIONAL = ("mode", "illegal_replies", "odds", "reasoning_end")


def encode(episode: Episode, with_samples: bool) -> str:
    opening = episode.rules
    turns = []
    for turn in episode.turns:
        choice = turn.choice
        sampled = choice.sampled if with_samples and turn.by_learner else None
        turns.append(
            {
                "by_learner": turn.by_learner,
                "observation": turn.observation.removeprefix(opening),
                "action": choice.action,
                "reasoning": choice.reasoning,
                "probability": choice.probability,
                "prompt_tokens": choice.prompt_tokens,
                "reply_tokens": choice.reply_tokens,
                "sampled": sampled and [sampled.reasoning_ids, sampled.log_probs, sampled.answer_ids],
                "constrained": choice.constrained,
            }
            | {key: value for key in _OPTIONAL if (value := getattr(choice, key))}
            | ({"stage": turn.stage} if turn.stage else {})
        )
    ending, metrics = episode.outcome.ending.removeprefix(opening), dict(episode.outcome.metrics)
    return json.dumps(
        {"prompts": dict(episode.prompts), "opening": opening, "turns": turns, "ending": ending, "metrics": metrics}
    )


def parsed(text: str) -> dict[str, Any]:
    stored = json.loads(text)
    return {key: stored[key] for key in ("prompts", "opening", "turns", "ending", "metrics")}


def decode(start: Start, score: float, text: str) -> Episode:
    stored = parsed(text)
    opening, turns = stored["opening"], []
    for turn in stored["turns"]:
        by_learner, observation, sampled = turn.pop("by_learner"), turn.pop("observation"), turn.pop("sampled")
        stage, odds = turn.pop("stage", ""), tuple(map(tuple, turn.pop("odds", ())))
        choice = Choice(**turn, odds=odds, sampled=sampled and Sampled(*map(tuple, sampled)))
        turns.append(Turn(by_learner, opening + observation, choice, stage))
    outcome = Outcome(score, stored["metrics"], opening + stored["ending"])
    return Episode(start, stored["prompts"], tuple(turns), outcome)
