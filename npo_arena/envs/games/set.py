import random
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations

from npo_arena.envs.bridge import Env, TextArenaGame
from npo_arena.envs.cloning import copy_deeply
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.solvers.puzzle_text import read_count, read_labelled_rows

_TURNS = 20


class Set(TextArenaGame):
    """Name sets among the cards on the table. The score is the number found in 20 turns.

    - A move is three different cards in rising order. TextArena takes one card three times for a set.
    - Cards are dealt until the table holds a set.
    - The triples that have failed on the present table are shown, and cannot be named again.
    - The reference names a set at every turn. It is exact.
    """

    name = "Set"
    engine = "Set:SetEnv"
    version = 1
    players = 1
    information = "hidden"
    score_range = (0.0, float(_TURNS))

    @property
    def most_moves(self) -> int:
        return _TURNS

    def rules(self) -> str:
        return (
            "Set. Each card has a number, colour, fill and shape. Three cards are a set if each of these four "
            f"features is the same on all three or different on all three. You have {_TURNS} turns to name one "
            "triple each. A set scores a point and leaves the table, which is then refilled; any other triple "
            "uses up the turn, and cannot be named again until the table changes. The table always holds a set.\n"
            "Write your move as [a, b, c]: three card numbers in rising order."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        cards = "\n".join(f"{number}: {' '.join(card)}" for number, card in enumerate(game["board"], start=1))
        failed = f"\nTried, and not sets: {' '.join(env.failed)}" if env.failed else ""
        return f"{cards}{failed}\nSets found: {game['score']}. Turns left: {_TURNS - game['num_turns']}."

    def moves(self, env: Env) -> Iterable[str]:
        triples = _list_triples(len(env.state.game_state["board"])).copy()
        for triple in env.failed:
            del triples[triple]
        return iter(triples)

    def build(self) -> Env:
        return copy_deeply(_build_once(self), {})

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.failed = []
        _deal_until_a_set_shows(env)

    def step(self, env: Env, action: str) -> None:
        before = env.state.game_state["score"]
        done, _ = env.step(action)
        is_set = env.state.game_state["score"] > before
        env.failed = [] if is_set else [*env.failed, action]
        if is_set and not done:
            _deal_until_a_set_shows(env)

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        draws.shuffle(env.state.game_state["deck"])

    def metrics(self, env: Env) -> dict[str, float]:
        return {"sets_found": float(env.state.game_state["score"])}

    def compute_exact_values(self, observation: str, actions: Sequence[str]) -> Sequence[float]:
        """Every table holds a set, so each later turn is worth a point."""
        cards = read_labelled_rows(observation)
        triples = _list_triples(len(cards))
        sure = read_count(observation, "Sets found") + read_count(observation, "Turns left") - 1.0
        return [sure + _is_set(*(cards[index] for index in triples[action])) for action in actions]

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        """A card that was added to a table without a set is likelier than the others to be in one."""
        return {"a triple with the last card": _select_with_last_card}


@cache
def _build_once(game: Set) -> Env:
    """TextArena's constructor lists 6,480 triples that it never reads, which takes longer than an episode."""
    env = TextArenaGame.build(game)
    del env.all_sets
    return env


@cache
def _list_triples(cards: int) -> dict[str, tuple[int, int, int]]:
    """Each action, with its cards' places counted from 0."""
    return {f"[{a + 1}, {b + 1}, {c + 1}]": (a, b, c) for a, b, c in combinations(range(cards), 3)}


def _is_set(*cards: Sequence[str]) -> bool:
    return all(len(set(feature)) != 2 for feature in zip(*cards, strict=True))


def _select_with_last_card(actions: Sequence[str], seat: int) -> Sequence[str]:
    return select_best(actions, (int(action[:-1].rpartition(" ")[2]) for action in actions))


def _deal_until_a_set_shows(env: Env) -> None:
    """TextArena deals only after the next move. The deck lasts: 24 cards remain, and any 21 hold a set."""
    from textarena.envs.Set.env import _has_set

    game = env.state.game_state
    while not _has_set(game["board"]):
        game["board"] += [game["deck"].pop() for _ in range(3)]
