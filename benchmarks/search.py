"""The processor time that `mcts` takes for a move, and a hash of its moves, which a faster search must keep."""

import argparse
import hashlib
import random
from time import process_time

import npo_arena as arena
from npo_arena.core.records import Decision

GAMES = ["Othello", "Chess", "ConnectFour", "Breakthrough", "Crusade", "SimpleTak", "TicTacToe", "Nim", "Sokoban"]


def list_decisions(name: str, count: int) -> list[Decision]:
    """Positions with a choice of moves, spread evenly over seeded random games."""
    game, draws, decisions = arena.make(name), random.Random(0), list[Decision]()
    while len(decisions) < count:
        state = game.new(len(decisions))
        while state.player is not None:
            if len(actions := state.known_actions()) > 1:
                shown = "", state.observe(state.player), actions, len(decisions)
                decisions.append(Decision(*shown, position=state.clone(), score_range=game.score_range))
            state.apply(draws.choice(actions))
    return [decisions[place * len(decisions) // count] for place in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--moves", type=int, default=8)
    parser.add_argument("--simulations", type=int, default=200)
    options = parser.parse_args()
    agent = arena.load_agent(f"mcts:{options.simulations}")
    print(f"{'Game':<24}{'ms a move':>10}  Hash of the moves")
    for name in options.games:
        decisions, began = list_decisions(name, options.moves), process_time()
        actions = [choice.action for choice in agent.act(decisions)]
        milliseconds = 1e3 * (process_time() - began) / len(decisions)
        print(f"{name:<24}{milliseconds:>10.1f}  {hashlib.sha256(repr(actions).encode()).hexdigest()[:12]}", flush=True)


if __name__ == "__main__":
    main()
