"""Decisions from random play, as a scheduler with some live episodes would batch them."""

import random
from collections.abc import Iterator

import npo_arena as arena
from npo_arena.tasks.game import NEUTRAL_PROMPT

type Batch = list[arena.Decision]

_ADVICE = (
    "You are a careful player of board games and puzzles. Before each move, read the rules once more and look at "
    "the whole position, not only the part that changed. First check whether any move wins at once, and play it if "
    "so. Next check whether your opponent threatens to win on the following turn, and prevent that. If neither "
    "applies, prefer a move that creates two threats at the same time, since only one of them can be answered. "
    "Central cells usually take part in more lines than cells at the edge, so take them early. In a puzzle with "
    "hidden information, use every number that you can see to rule out dangerous cells, and guess only when no cell "
    "is known to be safe; then choose the cell with the lowest risk. Do not repeat a plan that has already failed. "
    "When two moves seem equally good, choose the one that leaves you more options later. Always answer with exactly "
    "one move, written in the format that the rules describe."
)
PROMPTS = {"short": NEUTRAL_PROMPT, "long": "\n\n".join([_ADVICE] * 5)}


def batches(name: str, live: int, prompt: str, seed: int) -> Iterator[Batch]:
    """Each episode starts at a random point of its game, and a new one takes its place when it ends."""
    draws, game = random.Random(f"{name} {live} {seed}"), arena.make(name)
    prompt = f"Run {draws.getrandbits(16)}. {prompt}"  # So that no cache holds it from another row.
    states = [_midway(game, draws) for _ in range(live)]
    while True:
        yield [arena.Decision(prompt, s.observe(s.player), s.legal_actions(), draws.getrandbits(31)) for s in states]
        for place, state in enumerate(states):
            state.apply(draws.choice(state.legal_actions()))
            if state.player is None:
                states[place] = game.new(draws.getrandbits(32))


def build_teacher_prompt(seed: int) -> str:
    """Over 8,000 tokens of played turns, and then a prompt to improve."""
    turns = [each for game in ("Minesweeper", "Nim", "2048") for each in next(batches(game, 20, "", seed))]
    played = "\n\n".join(f"{turn.observation}\nThe student played {turn.legal_actions[0]}" for turn in turns)
    return f"{played}\n\nThe student's instructions were:\n{_ADVICE}\n\nWrite better instructions."


def random_moves(state: arena.State, draws: random.Random) -> list[str]:
    moves = []
    while state.player is not None:
        moves.append(draws.choice(state.legal_actions()))
        state.apply(moves[-1])
    return moves


def _midway(game: arena.Game, draws: random.Random) -> arena.State:
    state = game.new(draws.getrandbits(32))
    moves = random_moves(state.clone(), draws)
    for move in moves[: draws.randrange(len(moves))]:
        state.apply(move)
    return state


def compute_total_variations(found: list[dict[str, float]], exact: list[dict[str, float]]) -> list[float]:
    return [sum(abs(a[key] - b[key]) for key in a) / 2 for a, b in zip(found, exact, strict=True)]
