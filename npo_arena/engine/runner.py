"""Run a network on prefill, decode and training batches, with logits only where they are asked for."""

import copy
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from npo_arena.decoding.backend import Ids, Query, Span
from npo_arena.engine import precision
from npo_arena.engine.attention import IMPLEMENTATION, Attention, DecodeAttention, PrefillAttention, TrainingAttention
from npo_arena.engine.decode import DecodeBatch
from npo_arena.engine.kv_cache import KVCache
from npo_arena.engine.last_layer import reading_only, skip_unread_tokens
from npo_arena.engine.log_probs import TokenScores, select_log_probs
from npo_arena.engine.prefill import schedule_prefill
from npo_arena.engine.prefix_tree import Indices, PendingTokens, PrefixTree, new_root


def copy_sharing_weights[Network: nn.Module](network: Network) -> Network:
    """New modules around the same weights, so a change to the copy's layers leaves the network as it is."""
    return copy.deepcopy(network, {id(tensor): tensor for tensor in chain(network.parameters(), network.buffers())})


class Forks:
    """The nodes of a tree at which scores are wanted, and the tokens to score at each."""

    def __init__(self) -> None:
        self.nodes: list[int] = []
        self.children: list[Ids] = []
        self.normalised = False  # Log-probabilities serve a query that needs only logits, too.

    def add(self, node: int, children: Ids, normalised: bool) -> None:
        self.nodes.append(node)
        self.children.append(children)
        self.normalised |= normalised


class ModelRunner:
    """A copy of a network that shares its weights and uses the engine's attention."""

    def __init__(self, network: Any, vocabulary: int) -> None:
        network = copy_sharing_weights(network)
        network.config._attn_implementation = IMPLEMENTATION
        skip_unread_tokens(network)
        self._body, self._head = network.base_model, network.get_output_embeddings()
        self._softcap = getattr(network.config.get_text_config(), "final_logit_softcapping", None)
        self._vocabulary, self._precision = vocabulary, precision.find_precision(network)
        self.device: torch.device = network.device

    def to_device(self, values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def prefill(self, cache: KVCache, nodes: Sequence[int]) -> Tensor:
        """Compute the cache's pending tokens. Returns the hidden states at these nodes, as [node, hidden]."""
        cache.tree.ask_for_outputs(nodes)
        for batch in schedule_prefill(cache.tree.take_pending(), cache.max_batched_tokens):
            is_read = np.isin(batch.nodes, nodes)
            tokens, positions, read = map(self.to_device, (batch.tokens, batch.positions, np.flatnonzero(is_read)))
            with reading_only(read):
                hidden = self._forward(tokens, positions, PrefillAttention(cache, batch))
            cache.write_hidden(self.to_device(batch.nodes[is_read]), hidden[read])
        return cache.read_hidden(self.to_device(nodes))

    def decode(self, batch: DecodeBatch, tokens: Indices) -> Tensor:
        """From each row's next tokens, [row, token], to the logits after them, [row, token, vocabulary]."""
        batch.begin_step(tokens)
        positions = batch.own_positions.flatten() + batch.shared_length
        hidden = self._forward(batch.tokens.flatten(), positions, DecodeAttention(batch))
        return self.compute_logits(hidden).view(*tokens.shape, -1)

    def _forward(self, tokens: Tensor, positions: Tensor, attention: Attention) -> Tensor:
        """From [token] to the last hidden states, [token, hidden]."""
        with precision.autocast(self.device, self._precision):
            output = self._body(tokens[None], position_ids=positions[None], use_cache=False, tree_attention=attention)
        hidden: Tensor = output.last_hidden_state[0]
        return hidden.to(self._head.weight.dtype)

    def _run_uncached(self, pending: PendingTokens, nodes: Sequence[int]) -> Tensor:
        """The hidden states at some nodes of a fresh tree, in one pass that a gradient can flow through."""
        attention = TrainingAttention(pending, self.device)
        hidden = self._forward(self.to_device(pending.tokens), self.to_device(pending.depths), attention)
        return hidden[self.to_device(np.argsort(pending.nodes)[list(nodes)])]

    def score_with_gradients(
        self, spans: Sequence[Span], queries: Sequence[Query], temperature: float
    ) -> tuple[list[TokenScores], list[Tensor]]:
        """See `Engine.score_with_gradients`."""
        tree, root, forks = PrefixTree(sys.maxsize), new_root(), Forks()
        in_spans = [node for span in spans for node in tree.find_nodes(root, span.inputs)[len(span.prefix) - 1 :]]
        for query in (query for query in queries if query.forks):
            start = tree.extend(root, query.prefix)
            for path, children in query.forks:
                forks.add(tree.extend(start, path), children, query.normalised)
        hidden = self._run_uncached(tree.take_pending(), in_spans + forks.nodes)
        at_spans, at_forks = hidden.split([len(in_spans), len(forks.nodes)])
        sampled = self._compute_log_probs(at_spans, [(token,) for span in spans for token in span.tokens], temperature)
        sizes = [len(span.tokens) for span in spans]
        by_span = map(TokenScores, *(values.split(sizes) for values in sampled)) if spans else ()
        edges = self.score_children(at_forks, forks.children, forks.normalised, temperature)
        return list(by_span), list(edges.split([query.edges for query in queries])) if queries else []

    def compute_logits(self, hidden: Tensor) -> Tensor:
        """From [row, hidden] to [row, vocabulary]. Embedding rows past the tokenizer's last token are cut."""
        return self._apply_softcap(self._head(hidden)[:, : self._vocabulary].float())

    def _compute_log_probs(self, hidden: Tensor, children: Sequence[Ids], temperature: float) -> TokenScores:
        return select_log_probs(self.compute_logits, hidden, children, temperature)

    def score_children(self, hidden: Tensor, children: Sequence[Ids], normalised: bool, temperature: float) -> Tensor:
        """Each row's children's scores, one row after another."""
        if normalised or not isinstance(self._head, nn.Linear):  # An adapted head is more than its weight.
            return self._compute_log_probs(hidden, children, temperature).log_probs
        rows = self.to_device(np.repeat(np.arange(len(children)), np.fromiter(map(len, children), np.intp)))
        tokens, columns = np.unique(np.fromiter(chain.from_iterable(children), np.intp), return_inverse=True)
        wanted = self.to_device(tokens)
        logits = hidden.float() @ self._head.weight[wanted].float().T  # [row, distinct child]
        if self._head.bias is not None:
            logits = logits + self._head.bias[wanted]
        return self._apply_softcap(logits)[rows, self.to_device(columns)] / temperature

    def _apply_softcap(self, logits: Tensor) -> Tensor:
        return torch.tanh(logits / self._softcap) * self._softcap if self._softcap else logits
