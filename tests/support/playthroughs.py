"""Recorded games."""

import atexit
import os
import random
import shutil
import tempfile
from itertools import islice
from pathlib import Path

import nltk

import npo_arena as arena
from npo_arena.core.seeds import fingerprint
from npo_arena.envs.playout import random_play
from support.references import list_reference_actions

FOLDER = Path(__file__).parents[1] / "envs" / "playthroughs"
WORDS = Path(__file__).parents[1] / "data" / "words"
_REFERENCE_MOVES = 60


def install_words(data, lists):
    """NLTK reads no file that another account may write, as those of a checkout can be."""
    for folder in (data / "corpora", data / "corpora" / "words"):
        folder.mkdir(mode=0o700)
    for name, text in lists.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(text)


def use_test_words():
    """Word games then play alike on every machine, in subprocesses too."""
    os.environ["NLTK_DATA"] = data = tempfile.mkdtemp()
    nltk.data.path.insert(0, data)  # It has read the variable already.
    atexit.register(shutil.rmtree, data)
    install_words(Path(data), {file.name: file.read_text() for file in WORDS.iterdir()})
    # What IFBench's verifiers look for: an untrained sentence splitter, no stop words and no tagger.
    for folder in ("tokenizers/punkt", "taggers/averaged_perceptron_tagger_eng", "corpora/stopwords"):
        Path(data, folder).mkdir(parents=True)
    (splitter := Path(data, "tokenizers/punkt_tab/english")).mkdir(parents=True)
    for name in ("collocations.tab", "sent_starters.txt", "abbrev_types.txt", "ortho_context.tab"):
        (splitter / name).touch(mode=0o600)


def playthrough(name):
    """For two seeds: a hash of all that the movers saw, the moves, and the end."""
    game = arena.make(name)
    parts = [f"{name}, version {game.version}", game.new(0).observe(0)]
    for seed in (0, 1234):
        state, draws, seen, moves = game.new(seed), random.Random(seed), [], []
        while state.player is not None:
            seen.append((state.player, state.observe(state.player), state.legal_actions()))
            moves.append(draws.choice(state.known_actions()))
            state.apply(moves[-1])
        digest = fingerprint(seen, state.scores(), state.metrics())[:16]
        ending = state.observe(0).partition("\n\n")[2]
        parts.append(f"Seed {seed}, {digest}\n{' '.join(moves)}\n{ending}\n{state.scores()} {state.metrics()}")
    if game.has_reference:
        parts.append(f"The reference, seed 0\n{' '.join(islice(play_reference(game, 0), _REFERENCE_MOVES))}")
    if game.has_careless_player:
        state = game.new(0)
        seen = [(state.observe(state.player), state.legal_actions()) for _ in random_play(state, 0)]
        chosen = [game.find_careless_actions(*each) for each in seen if each[1][1:]]
        parts.append(f"The careless player, {fingerprint(chosen)[:16]}")
    return "\n\n".join(parts) + "\n"


def play_reference(game, seed):
    """Yield the moves of the reference in every seat."""
    state, draws = game.new(seed), random.Random(seed)
    while state.player is not None:
        yield (action := draws.choice(list_reference_actions(game, state, draws)))
        state.apply(action)


def recorded(name):
    return (FOLDER / f"{name}.txt").read_text(encoding="utf-8")
