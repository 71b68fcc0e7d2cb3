"""Before training: does each adapted layer change the student's play, here and on its server?"""

from collections.abc import Sequence

import numpy as np
import torch

from npo_arena.agents.language_model import ModelAgent
from npo_arena.core.errors import ModelError, UsageError
from npo_arena.decoding.model import Fork, Query, Scores, TokenModel
from npo_arena.models.lora import Adapter

_PROBE_TEXT = "Rook to e4, then [17 b] wins the game"
_NOISE_SIZES = (0.02, 0.08, 0.3, 1.2, 5.0)
_CLEAR_SHIFT = 0.5  # In log-probability: far above a server's rounding.
_NO_SHIFT = 1e-5
_LEAST_SERVED_SHARE = 0.25


def check_adapter(student: ModelAgent, adapter: Adapter, named_targets: Sequence[str] | None) -> None:
    """Fill a fresh adapter with noise, one target at a time. PEFT and vLLM both skip a name that they cannot place."""
    ids = student.model.chat.spell(_PROBE_TEXT)
    query = Query(ids[:2], [Fork(ids[2:end], (ids[end],)) for end in range(2, len(ids))], normalised=True)

    def score(model: TokenModel) -> Scores:
        return model.score([query], 1.0)[0]

    untrained, noise = score(adapter.engine), torch.Generator().manual_seed(0)
    for target in named_targets or adapter.targets:
        # Half of each layer's pair of weights starts at zero.
        zeros = [each for name, each in adapter.named_parameters.items() if f".{target}." in name and not each.any()]
        for size in _NOISE_SIZES:
            for weight in zeros:
                weight.data.copy_(torch.randn(weight.shape, generator=noise) * size)
            adapter.engine.forget()
            if (shift := _distance(score(adapter.engine), untrained)) > _CLEAR_SHIFT:
                break
        if shift < _NO_SHIFT and named_targets:
            raise UsageError(f"The grpo target {target!r} is no layer that {student.name} uses in play.")
        if not student.is_local:
            served = _distance(score(student.with_adapter(adapter).model.engine), score(student.model.engine))
            if served < _LEAST_SERVED_SHARE * shift:
                raise ModelError(
                    f"{student.name} accepts an adapter on {target!r} but does not apply it. "
                    "Upgrade the server, or set the grpo option 'targets' to other layers."
                )
        for weight in zeros:
            weight.data.zero_()
    adapter.engine.forget()


def _distance(scores: Scores, others: Scores) -> float:
    return float(np.abs(scores - others).mean())
