import numpy as np
import pytest
from scipy import stats

from npo_arena.analysis.skill import estimate_skill


def draw_scores(draws, boards, chances):
    """Wins and losses from two seats, where a board that is easy for one player is easy for all."""
    ease = draws.uniform(-0.1, 0.1, boards)
    return [draws.binomial(2, chance + ease)[None] - 1.0 for chance in chances]


@pytest.mark.parametrize(("boards", "own"), [(20, 0.5), (200, 0.25), (200, 0.8)])
def test_the_interval_covers_the_true_skill(boards, own):
    draws, true = np.random.default_rng(boards), (own - 0.2) / (0.75 - 0.2)
    found = [estimate_skill(*draw_scores(draws, boards, (own, 0.2, 0.75)), 2, boards) for _ in range(200)]
    assert 0.92 <= np.mean([each.low <= true <= each.high for each in found if each.low is not None]) <= 0.995


def test_at_each_end_scipys_paired_test_just_tells_the_agent_from_that_mixture_of_the_baselines():
    own, random, reference = draw_scores(np.random.default_rng(0), 2000, (0.5, 0.2, 0.8))
    _, *ends = estimate_skill(own, random, reference, 2, 2000)
    for end in ends:
        assert stats.ttest_rel(own[0], (1 - end) * random[0] + end * reference[0]).pvalue == pytest.approx(
            0.05, abs=0.005
        )


def test_there_is_no_scale_unless_the_reference_leads_and_no_interval_unless_it_does_so_clearly():
    own, random = np.array([[1.0, 0, 1, 0]]), np.array([[0.0, 1, 0, 0]])
    assert estimate_skill(own, random, random, 1, 4) == (None, None, None)
    assert estimate_skill(own, random, np.array([[1.0, 0, 1, 1]]), 1, 4) == (0.5, None, None)
