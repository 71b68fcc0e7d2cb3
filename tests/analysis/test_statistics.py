import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import npo_arena as arena
from npo_arena.analysis.paired import overall_gain, paired_gain
from npo_arena.analysis.power import bin_differences, count_boards_needed
from support.scripted import Dial, Player

# Each gives the differences on some boards, and has a range.
DIFFERENCES = {
    "win, draw, loss": (
        lambda draw, n: draw.choice([-1, 0, 1], n, p=[0.3, 0.1, 0.6]) - draw.choice([-1, 0, 1], n, p=[0.45, 0.1, 0.45]),
        2,
    ),
    "mostly equal": (lambda draw, n: draw.choice([-2, 0, 1, 2], n, p=[0.02, 0.8, 0.06, 0.12]), 2),
    "rare wins": (lambda draw, n: 1.0 * (draw.random(n) < 0.05), 1),
    "rare wins for both": (lambda draw, n: 1.0 * (draw.random(n) < 0.05) - (draw.random(n) < 0.02), 1),
    "log-normal": (lambda draw, n: np.minimum(draw.lognormal(0, 1, n) / 30, 1), 1),
    "exponential": (
        lambda draw, n: np.minimum(draw.exponential(0.15, n), 1) - np.minimum(draw.exponential(0.05, n), 1),
        1,
    ),
    "rare wins among noise": (lambda draw, n: np.where(draw.random(n) < 0.05, 1, draw.uniform(-0.02, 0.02, n)), 1),
    "rare jackpots": (lambda draw, n: np.where(draw.random(n) < 0.05, 0.5, draw.uniform(-0.02, 0.02, n)), 1),
}


def simulated(kind, boards, trials=1500):
    (differences, widest), draw = DIFFERENCES[kind], np.random.default_rng(0)
    truth, samples = differences(draw, 1_000_000).mean(), [differences(draw, boards) for _ in range(trials)]
    return truth, samples, np.array([paired_gain([sample], widest).interval() for sample in samples]).T


@pytest.mark.parametrize("kind", DIFFERENCES)
@pytest.mark.parametrize(("boards", "least"), [(10, 0.90), (50, 0.93), (200, 0.93)])
def test_intervals_cover_the_truth(kind, boards, least):
    truth, _, (low, high) = simulated(kind, boards)
    assert np.mean((low <= truth) & (truth <= high)) >= least


@pytest.mark.parametrize("kind", ["win, draw, loss", "mostly equal"])
def test_at_200_boards_an_interval_is_little_wider_than_students(kind):
    _, samples, (low, high) = simulated(kind, 200, 300)
    plain = np.ptp(stats.ttest_1samp(samples, 0, axis=1).confidence_interval(), axis=0)
    assert 0.999 <= ((high - low) / plain).min() <= ((high - low) / plain).max() <= 1.15


@given(st.lists(st.sampled_from([-1, -0.5, 0, 0.5, 1]), min_size=1, max_size=40), st.sampled_from([0.05, 0.004]))
def test_the_p_value_and_the_interval_agree(differences, level):
    gain = paired_gain([differences], 1)
    low, high = gain.interval(level)
    assert -1 <= low <= gain.value <= high <= 1
    assert (gain.p < level) == (low > 0 or high < 0)


def test_a_p_value_is_near_scipys_on_a_symmetric_sample():
    sample = np.random.default_rng(1).normal(0, 0.3, 200)
    sample = np.concatenate([sample, -sample]) + 0.03
    assert paired_gain([sample], 2).p == pytest.approx(stats.ttest_1samp(sample, 0).pvalue, rel=0.02)


@pytest.mark.parametrize("count", [1, 2])
def test_a_few_boards_that_happen_to_agree_prove_nothing(count):
    assert paired_gain([[1.0] * count], 2).p > 0.05


@pytest.mark.parametrize(("training", "shared"), [(0, 0), (0.5, 0), (0, 1), (0.2, 0.5)])
def test_an_interval_over_repeats_covers_both_sources_of_noise(training, shared):
    noise = np.random.default_rng(0).normal
    tables = (noise(0, training, (3, 1)) + noise(0, shared, 50) + noise(0, 1, (3, 50)) for _ in range(600))
    assert 0.92 <= np.mean([paired_gain(each, 2).p > 0.05 for each in tables]) < 1


def test_the_overall_gain_is_on_one_scale_and_covers_the_truth():
    draw = np.random.default_rng(0)
    found = [
        overall_gain([paired_gain([draw.normal(0.1 * widest, 0.2 * widest, 100)], widest) for widest in (1, 2, 1000)])
        for _ in range(800)
    ]
    assert 0.93 <= np.mean([low <= 0.1 <= high for low, high in (gain.interval() for gain in found)]) <= 0.985


@pytest.mark.parametrize("kind", DIFFERENCES)
@pytest.mark.parametrize(("share", "level"), [(0.05, 0.05), (0.02, 0.05 / 12)])
def test_the_boards_needed_detect_that_gain_four_times_in_five(kind, share, level):
    (differences, widest), draw = DIFFERENCES[kind], np.random.default_rng(0)
    seen = differences(draw, 5000)
    boards = count_boards_needed(bin_differences(seen), share * widest, widest, level)
    samples = (draw.choice(seen, boards) - seen.mean() + share * widest for _ in range(500))
    assert 0.74 <= np.mean([paired_gain([each], widest).interval(level).low > 0 for each in samples]) <= 0.88


def test_with_much_noise_the_boards_needed_are_the_textbooks():
    noise = np.random.default_rng(0).normal(0, 0.5, 5000)
    expected = ((stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) * noise.std() / 0.05) ** 2
    assert count_boards_needed(bin_differences(noise), 0.05, 2, 0.05) == pytest.approx(expected, rel=0.05)


def first(name="first"):
    return Player(lambda decision: decision.legal_actions[0], name)


def test_exact_repeats_do_not_narrow_an_interval():
    last = Player(lambda decision: decision.legal_actions[-1], "last")
    few, many = (arena.bench("Nim", [first(), last], opponent=first(), boards=n, report=False) for n in (1, 200))
    assert (many.pairs[0].distinct_boards, many.rows[1].low, many.rows[1].high) == (
        1,
        few.rows[1].low,
        few.rows[1].high,
    )
    assert "repeat exactly" in many.notes[0]
    assert arena.bench("Nim", [first(), last], boards=200, report=False).pairs[0].distinct_boards == 200


def test_every_pair_is_corrected_for_the_whole_table_and_the_rows_load_into_pandas():
    options = {"boards": 40, "opponent": "random", "baselines": False, "report": False}
    results = arena.bench(["TicTacToe", "ConnectFour"], ["random", first(), first("twin")], **options)
    assert [(each.name, each.against) for each in results.overall] == [
        ("first", "random"),
        ("twin", "random"),
        ("twin", "first"),
    ]
    assert [each.corrected_p for each in results.pairs] == [min(6 * each.p, 1) for each in results.pairs]
    assert all(each.corrected_low < each.low for each in results.pairs)
    assert results.overall[0].gain == pytest.approx((results.pairs[0].gain + results.pairs[3].gain) / 2 / 2)
    played = pd.DataFrame(arena.episodes(results.folder)).query("game == 'TicTacToe'")
    counts = played.query("name == 'first' and seat == 1").score.value_counts()
    assert pd.DataFrame(results.rows).outcomes[1][1] == tuple(counts.get(score, 0) for score in (1, 0, -1))
    by_board = played.pivot_table("score", "board", "name")
    removed = 1 - (by_board["first"] - by_board["random"]).var() / by_board[["first", "random"]].var().sum()
    assert results.pairs[0].variance_removed == pytest.approx(removed)
    assert "class=text>twin</td>" in results._repr_html_()


def test_runs_made_apart_are_paired_as_one_run_would_be():
    together = arena.bench("TicTacToe", ["random", first()], boards=20, report=False)
    for agent, out in (("random", "a"), (first(), "b")):
        arena.bench("TicTacToe", agent, boards=20, out=out, report=False)
    row = arena.results("a", "b").rows[1]
    assert (row.name, row.low, row.high) == ("b/first", together.rows[1].low, together.rows[1].high)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"boards": 3}, "boards"),
        ({"opponent": "mcts:2"}, "opponent"),
        ({"games": "Nim:piles=[2,2]"}, "piles"),
        ({"think": 1}, "think"),
    ],
)
def test_runs_that_differ_get_no_paired_figure(change, named, tiny_model):
    options = {"games": "Nim", "agents": tiny_model, "boards": 2, "think": 0, "report": False}
    arena.bench(**options, out="a")
    arena.bench(**options | change, out="b")
    results = arena.results("a", "b")
    assert (results.pairs, results.rows[1].gain, results.rows[1].verdict) == ((), None, "not comparable")
    assert named in results.notes[0]


def test_an_unfinished_test_gives_no_figure():
    late = Player(lambda _: 1 / 0 if len(late.seen) > 64 else None, "late")
    with pytest.raises(arena.ModelError):
        arena.bench(Dial(), ["random", late], boards=100, out="run")
    results = arena.results("run")
    assert ([row.name for row in results.rows], results.notes) == (
        ["random"],
        ("Not finished, and so left out: Dial, late.",),
    )
