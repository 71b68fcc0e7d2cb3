"""An episode's text as JSON, with the rules that open every observation kept once."""

import json
from typing import Any

from npo_arena.core.records import Choice, Episode, Outcome, Sampled, Start, Turn
from npo_arena.core.values import encode_for_json


def encode(episode: Episode) -> str:
    opening = episode.rules
    turns = [
        {"by_learner": turn.by_learner, "observation": turn.observation.removeprefix(opening)}
        | encode_choice(turn.choice)
        | ({"stage": turn.stage} if turn.stage else {})
        for turn in episode.turns
    ]
    ending, metrics = episode.outcome.ending.removeprefix(opening), dict(episode.outcome.metrics)
    parts = {"prompts": dict(episode.prompts), "opening": opening, "turns": turns, "ending": ending, "metrics": metrics}
    return json.dumps(parts | {"regrets": list(episode.regrets.items())}, default=encode_for_json)


def encode_choice(choice: Choice) -> dict[str, Any]:
    sampled = choice.sampled
    optional = {
        "mode": choice.mode,
        "illegal_replies": choice.illegal_replies,
        "odds": choice.odds,
        "reasoning_end": choice.reasoning_end,
        "is_cut": choice.is_cut,
        "is_drawn": choice.is_drawn,
    }
    return {
        "action": choice.action,
        "reasoning": choice.reasoning,
        "probability": choice.probability,
        "prompt_tokens": choice.prompt_tokens,
        "reply_tokens": choice.reply_tokens,
        "sampled": sampled and [sampled.reasoning_ids, sampled.log_probs, sampled.answer_ids],
        "constrained": choice.constrained,
    } | {key: value for key, value in optional.items() if value}


def parse(text: str) -> dict[str, Any]:
    stored = json.loads(text)
    parts = {key: stored[key] for key in ("prompts", "opening", "turns", "ending", "metrics")}
    return parts | {"regrets": stored.get("regrets")}  # None before format 4.


def decode(start: Start, score: float, scores: str, text: str) -> Episode:
    stored = parse(text)
    opening, turns = stored["opening"], []
    for turn in stored["turns"]:
        by_learner, observation, stage = turn.pop("by_learner"), turn.pop("observation"), turn.pop("stage", "")
        turns.append(Turn(by_learner, opening + observation, decode_choice(turn), stage))
    outcome = Outcome(score, stored["metrics"], opening + stored["ending"], tuple(json.loads(scores)))
    return Episode(start, stored["prompts"], tuple(turns), outcome, dict(stored["regrets"] or ()))


def decode_choice(stored: dict[str, Any]) -> Choice:
    sampled, odds = stored.pop("sampled"), tuple(map(tuple, stored.pop("odds", ())))
    return Choice(**stored, odds=odds, sampled=sampled and Sampled(*map(tuple, sampled)))
