"""A transformers model run on packed passes, with logits only where they are asked for."""

import copy
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from npo_arena.decoding.model import Ids
from npo_arena.models.attention import IMPLEMENTATION, Store, TreeAttention
from npo_arena.models.kernels import speed_up
from npo_arena.models.lanes import Lanes
from npo_arena.models.packing import Pass, plan
from npo_arena.models.tree import Indices, TokenTree

_HEAD_ROWS = 256  # Whole-vocabulary logits are made for this many places at a time.


def twin[Model: nn.Module](model: Model) -> Model:
    """New modules around the same weights, so a change to the twin's layers leaves the model as it is."""
    return copy.deepcopy(model, {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())})


class PackedModel:
    def __init__(self, model: Any, vocabulary: int) -> None:
        model = twin(model)
        model.config._attn_implementation = IMPLEMENTATION
        speed_up(model)
        self._body, self._head = model.base_model, model.get_output_embeddings()
        self._cap = getattr(model.config.get_text_config(), "final_logit_softcapping", None)
        self._vocabulary = vocabulary
        self.device: torch.device = model.device

    def tensor(self, values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def hidden(self, step: Pass, store: Store) -> Tensor:
        """The last hidden state of each token in the pass."""
        attention = TreeAttention(self.tensor(step.keys), self.tensor(step.visible), store)
        return self.run(self.tensor(step.tokens), self.tensor(step.positions), attention)

    def run(self, tokens: Tensor, positions: Tensor, attention: TreeAttention | Lanes) -> Tensor:
        output = self._body(tokens[None], position_ids=positions[None], use_cache=False, tree_attention=attention)
        hidden: Tensor = output.last_hidden_state[0]
        return hidden

    def uncached(self, tree: TokenTree, nodes: Sequence[int], store: Store = lambda _, rows: rows) -> Tensor:
        """The hidden states at some nodes of a fresh tree, in one pass that a gradient can flow through."""
        (step,) = plan(tree.take_growth(), len(tree))
        rows: Indices = np.argsort(step.nodes)
        return self.hidden(step._replace(keys=rows[step.keys]), store)[self.tensor(rows[list(nodes)])]

    def logits(self, hidden: Tensor) -> Tensor:
        """Embedding rows past the tokenizer's last token are padding, and are cut."""
        return self._capped(self._head(hidden)[:, : self._vocabulary].float())

    def scores(self, hidden: Tensor, children: Sequence[Ids], normalised: Sequence[bool], temperature: float) -> Tensor:
        """Each row's children's scores, one row after another."""
        rows = self.tensor(np.repeat(np.arange(len(children)), [len(tokens) for tokens in children]))
        tokens, columns = np.unique(list(chain.from_iterable(children)), return_inverse=True)
        wanted = self.tensor(tokens)
        logits = hidden.float() @ self._head.weight[wanted].float().T
        if self._head.bias is not None:
            logits = logits + self._head.bias[wanted]
        scores = self._capped(logits)[rows, self.tensor(columns)] / temperature
        if not any(normalised):
            return scores
        whole = self.tensor(np.flatnonzero(normalised))
        totals = [(self.logits(part) / temperature).logsumexp(1) for part in hidden[whole].split(_HEAD_ROWS)]
        return scores - scores.new_zeros(len(children)).index_put((whole,), torch.cat(totals))[rows]

    def _capped(self, logits: Tensor) -> Tensor:
        return torch.tanh(logits / self._cap) * self._cap if self._cap else logits
