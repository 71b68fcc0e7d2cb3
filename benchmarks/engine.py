"""Decisions a second: the engine beside batched `generate` with `prefix_allowed_tokens_fn`.

Both get the same decisions in the same batches, one batch for each turn of some episodes of random play.
"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Callable

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import npo_arena as arena
from npo_arena.tasks.game import NEUTRAL_PROMPT

type Batch = list[arena.Decision]

STRATEGY_PROMPT = (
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
PROMPTS = {"strategy": STRATEGY_PROMPT, "neutral": NEUTRAL_PROMPT}


def batches(game: str, episodes: int, prompt: str, seed: int) -> list[Batch]:
    moves, by_turn = random.Random(seed), defaultdict(list)
    for _ in range(episodes):
        state, turn = arena.make(game).new(moves.getrandbits(32)), 0
        while (player := state.player) is not None:
            legal = state.legal_actions()
            by_turn[turn].append(arena.Decision(prompt, state.observe(player), legal, moves.getrandbits(32)))
            state.apply(moves.choice(legal))
            turn += 1
    return list(by_turn.values())


class Generate:
    """The usual way, at the engine's precision, with no step past the end of an action."""

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device)
        self._tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")

    def act(self, batch: Batch) -> list[str]:
        chats = [
            [{"role": "system", "content": each.prompt}, {"role": "user", "content": each.observation}]
            for each in batch
        ]
        inputs = self._tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(self._model.device)
        start, tries = inputs.input_ids.shape[1], [self._trie(each.legal_actions) for each in batch]

        def following(row: int, ids: torch.Tensor) -> list[int]:
            return list(tries[row].get(tuple(ids[start:].tolist()), ()))

        def finished(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            return torch.tensor([not following(*row) for row in enumerate(ids)], device=ids.device)

        output = self._model.generate(
            **inputs,
            do_sample=True,
            top_k=0,
            max_new_tokens=32,
            prefix_allowed_tokens_fn=lambda row, ids: following(row, ids) or [self._tokenizer.eos_token_id],
            stopping_criteria=[finished],
        )
        return self._tokenizer.batch_decode(output[:, start:], skip_special_tokens=True)

    def _trie(self, actions: tuple[str, ...]) -> dict[tuple[int, ...], set[int]]:
        children = defaultdict(set)
        for ids in self._tokenizer(list(actions), add_special_tokens=False).input_ids:
            for depth, token in enumerate(ids):
                children[tuple(ids[:depth])].add(token)
        return children


def seconds(act: Callable[[Batch], list[str]], batch: Batch) -> float:
    began = time.perf_counter()
    actions = act(batch)
    taken = time.perf_counter() - began
    for decision, action in zip(batch, actions, strict=True):
        if action not in decision.legal_actions:
            raise SystemExit(f"Illegal move {action!r}.")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=["TicTacToe", "Minesweeper"])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt", choices=PROMPTS, default="strategy")
    parser.add_argument("--episodes", type=int, default=24)
    parser.add_argument("--turns", type=int, help="Time only the first turns of each episode.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    agent = arena.load_agent(f"hf:{options.model}", think=0)
    engine = agent.model.engine
    peer = Generate(options.model, engine.model.device, engine.model.dtype)
    players = (lambda batch: [choice.action for choice in agent.act(batch)], peer.act)
    for act in players:
        seconds(act, [arena.Decision("Warm up.", "Go.", ("[0]", "[1]"), 0)])
    print(f"{agent.model.identity}, {torch.get_num_threads()} threads")
    print(f"Prompt of {len(agent.model.chat.spell(PROMPTS[options.prompt]))} tokens; decisions a second")
    print(f"{'Game':<14}{'Decisions':>10}{'Engine':>10}{'generate':>10}{'Ratio':>8}")
    for game in options.games:
        engine.forget()  # Each game starts with an empty cache.
        turns = batches(game, options.episodes, PROMPTS[options.prompt], options.seed)[: options.turns]
        # They alternate, so that a busy moment on the machine slows both.
        ours, theirs = map(sum, zip(*([seconds(act, batch) for act in players] for batch in turns), strict=True))
        count = sum(map(len, turns))
        print(f"{game:<14}{count:>10}{count / ours:>10.1f}{count / theirs:>10.1f}{theirs / ours:>7.1f}x", flush=True)


if __name__ == "__main__":
    main()
