"""A run's training episodes in TRL's conversational formats. No test or validation episode is ever among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from statistics import fmean
from typing import Any, NamedTuple

from npo_arena.analysis.results import StoredRun, open_stores
from npo_arena.core.errors import UsageError, unknown
from npo_arena.core.prompts import join_prompts
from npo_arena.core.records import ILLEGAL, Episode, Turn
from npo_arena.core.scores import find_rounding_margin
from npo_arena.store.run_store import RunStore

type Row = dict[str, Any]

_NO_EPISODES = "It has no training episodes. Play some with bench --split train."
_NO_PAIRS = (
    "No position of its training episodes was answered in two ways that scored differently. "
    "Play two agents with bench --split train, or train with grpo."
)


class _Decision(NamedTuple):
    """One of the learner's turns."""

    game: str
    name: str
    episode: Episode
    turn: Turn

    def describe(self) -> Row:
        """As the model was asked under the trie."""
        prompts, start = self.episode.prompts, self.episode.start
        system = prompts[self.turn.stage] if self.turn.stage in prompts else join_prompts(prompts)
        prompt = [{"role": "system", "content": system}, {"role": "user", "content": self.turn.observation}]
        return {"game": self.game, "board": start.board, "seat": start.seat, "prompt": prompt}

    def write_reply(self) -> list[dict[str, str]]:
        choice = self.turn.choice
        thought = f"<think>\n{choice.reasoning.strip()}\n</think>\n\n" if choice.reasoning.strip() else ""
        return [{"role": "assistant", "content": thought + choice.action}]


def conversations(folder: StoredRun, form: str) -> Iterator[Row]:
    """For `sft`, a row for each decision. For `preferences`, one for each position that was answered in two ways."""
    if form.lower() not in (forms := ("sft", "preferences")):
        raise unknown("format", form, forms)
    with open_stores([folder]) as (store,):
        decisions = _require(_list_decisions(store), store, _NO_EPISODES)
        if form.lower() == "sft":
            for each in decisions:
                yield each.describe() | {
                    "completion": each.write_reply(),
                    "name": each.name,
                    "score": each.episode.score,
                }
        else:
            # Only one game's decisions are held at a time, except in a joint training, where the games take turns.
            by_game = groupby(decisions, lambda each: "" if store.manifest.joint else each.game)
            yield from _require((row for _, own in by_game for row in _list_preferences(store, own)), store, _NO_PAIRS)


def _require[Item](items: Iterator[Item], store: RunStore, cause: str) -> Iterator[Item]:
    if (first := next(items, None)) is None:
        raise UsageError(f"Nothing to export from {store.folder}. {cause}")
    return chain([first], items)


def _list_decisions(store: RunStore) -> Iterator[_Decision]:
    """Less the moves that forfeited a game, and answers that were cut off."""
    for log, _, _, episode in store.episodes("train"):
        turns = episode.turns[:-1] if ILLEGAL in episode.outcome.metrics else episode.turns
        for turn in (turn for turn in turns if turn.by_learner and not turn.choice.is_cut):
            yield _Decision(episode.start.game or log.key.game, log.key.label, episode, turn)


def _list_preferences(store: RunStore, decisions: Iterable[_Decision]) -> Iterator[Row]:
    """On one board and seat, the answers whose episodes scored best and worst on average."""
    positions = defaultdict[tuple[object, ...], dict[str, list[_Decision]]](lambda: defaultdict(list))
    for each in decisions:
        position = each.game, each.episode.start.board, each.episode.start.seat, each.turn.stage, each.turn.observation
        positions[position][each.turn.choice.action].append(each)
    for by_action in positions.values():
        means = {action: fmean(each.episode.score for each in found) for action, found in by_action.items()}
        best, worst = (by_action[choose(means, key=means.__getitem__)][0] for choose in (max, min))
        high, low = means[best.turn.choice.action], means[worst.turn.choice.action]
        if high - low > find_rounding_margin((high, low), store.manifest.games[best.game]["score_range"]):
            yield best.describe() | {"chosen": best.write_reply(), "rejected": worst.write_reply(), "gain": high - low}
