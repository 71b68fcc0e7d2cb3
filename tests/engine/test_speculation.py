import pytest

from npo_arena.decoding.backend import Fork, Generation, Query
from npo_arena.engine.engine import Engine
from npo_arena.engine.speculation import guess_next
from support import reference, tiny


def generate(network, generations, temperature):
    """The continuations, the number of passes that they took, and the engine."""
    passes = []
    hook = network.get_input_embeddings().register_forward_hook(lambda *_: passes.append(1))
    engine = Engine.from_network(network, 4)
    hook.remove()
    passes.clear()
    return engine.generate(generations, temperature), len(passes), engine


@pytest.mark.parametrize("temperature", [0, 0.5, 1.0])
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_guesses_save_passes_and_change_no_sample(architecture, rows, temperature, monkeypatch):
    monkeypatch.setattr("npo_arena.engine.engine.DECODE_CHUNK", 32)
    network = tiny.network(architecture, 4, max_position_embeddings=100)  # The first row ends at the last position.
    generations = [
        Generation((1, 2, 3) * 3 + (seed,), 90, seed, lambda ids, seed=seed: len(ids) == 91 - 20 * seed)
        for seed in range(rows)
    ]
    guessed, fewer, _ = generate(network, generations, temperature)
    monkeypatch.setattr("npo_arena.engine.engine.SPECULATED_TOKENS", 1)
    plain, passes, _ = generate(network, generations, temperature)
    assert [each.ids for each in guessed] == [each.ids for each in plain]
    assert [each.log_probs for each in guessed] == [pytest.approx(each.log_probs, abs=1e-4) for each in plain]
    assert fewer < passes == 90


def test_only_accepted_tokens_reach_the_cache():
    network = tiny.network(vocabulary=4)
    generations = [Generation((1, 2, 3), 30 + 9 * seed, seed, lambda ids: False) for seed in range(3)]
    found, _, engine = generate(network, generations, 1.0)
    sequences = [(1, 2, 3, *each.ids) for each in found]
    assert len(engine._cache.tree) == len({ids[:end] for ids in sequences for end in range(1, len(ids))})
    for ids in sequences:
        (scores,) = engine.score([Query(ids, [Fork((), (0, 1, 2, 3))], True)], 1.0)
        assert scores == pytest.approx(reference.log_softmax_rows(network, ids)[-1].numpy(), abs=1e-4)


@pytest.mark.parametrize(("history", "guess"), [("a", ""), ("abcd", ""), ("abxaby ab", "y"), ("abcXYZ bcQ abc", "XY")])
def test_a_guess_follows_the_longest_match_and_then_the_latest(history, guess):
    assert guess_next(history) == list(map(ord, guess))
