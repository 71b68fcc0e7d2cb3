"""The other ways to make a constrained decision, each given every saving that its interface allows.

All get token ids. The tokens that open every legal action are written for them, and none is generated after an
action's last real choice. Each reasons for the full count of tokens.
"""

import copy
import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any, Protocol
from urllib.request import Request, urlopen

import torch
from workload import Batch

from npo_arena.decoding import reasoning
from npo_arena.decoding.backend import Ids
from npo_arena.decoding.chat import ChatFormat
from npo_arena.decoding.trie import ActionTrie

SAMPLING = {"do_sample": True, "top_k": 0, "top_p": 1.0, "temperature": 1.0, "return_dict_in_generate": True}
SAMPLING |= {"pad_token_id": 0, "eos_token_id": []}


class Side(Protocol):
    def act(self, batch: Batch, think: int) -> list[str]: ...

    def write(self, prompt: Ids, length: int) -> Sequence[int]:
        """Sample so many tokens, as a teacher does."""


class Generate:
    """transformers' batched `generate`. If `cached`, the tokens that open a whole batch are computed once and kept."""

    def __init__(self, model: Any, chat: ChatFormat, cached: bool) -> None:
        self._model, self._chat, self._cached = model, chat, cached
        self._kept: Ids = ()
        self._cache: Any = None

    @torch.inference_mode()
    def write(self, prompt: Ids, length: int) -> Sequence[int]:
        ids = torch.tensor([prompt], device=self._model.device)
        output = self._model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=length, **SAMPLING)
        return output.sequences[0, len(prompt) :].tolist()

    @torch.inference_mode()
    def act(self, batch: Batch, think: int) -> list[str]:
        prompts = [self._chat.prompt(each.prompt, each.observation, thinking=think > 0) for each in batch]
        tries = [self._chat.trie(each.legal_actions) for each in batch]
        forced_paths = [trie.skip_forced(()).path for trie in tries]
        # Rows of like length go together, which spares padding.
        order, actions = sorted(range(len(batch)), key=lambda row: len(prompts[row])), {}
        for rows in (order[first : first + 24] for first in range(0, len(order), 24)):
            made = self._act(*([each[row] for row in rows] for each in (prompts, tries, forced_paths)), think)
            actions |= dict(zip(rows, made, strict=True))
        return [actions[row] for row in range(len(batch))]

    def _act(self, prompts: list[Ids], tries: list[ActionTrie], forced_paths: list[Ids], think: int) -> list[str]:
        shared, cache = self._opening(prompts)
        ids = torch.tensor([prompts[0][:shared]] * len(prompts), dtype=torch.long, device=self._model.device)
        mask, rests = torch.ones_like(ids), [prompt[shared:] for prompt in prompts]
        if think:
            ids, mask = _joined(ids, mask, rests)
            output = self._model.generate(ids, attention_mask=mask, cache=cache, max_new_tokens=think, **SAMPLING)
            ids, cache = output.sequences, output.cache
            mask = torch.nn.functional.pad(mask, (0, think), value=1)
            rests = [self._chat.before_action("\n</think>\n\n")] * len(prompts)
        ids, mask = _joined(ids, mask, [rest + forced for rest, forced in zip(rests, forced_paths, strict=True)])
        start = ids.shape[1]

        def following(row: int, so_far: torch.Tensor) -> list[int]:
            path = forced_paths[row] + tuple(so_far[start:].tolist())
            fork = tries[row].skip_forced(path)
            return list(fork.path[len(path) :][:1] or fork.children) if fork.children else []

        def finished(so_far: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            return torch.tensor([not following(*row) for row in enumerate(so_far)], device=so_far.device)

        output = self._model.generate(
            ids,
            attention_mask=mask,
            cache=cache,
            max_new_tokens=32,
            prefix_allowed_tokens_fn=lambda row, so_far: following(row, so_far) or [0],
            stopping_criteria=[finished],
            **SAMPLING,
        )
        rows = zip(tries, output.sequences[:, start:].tolist(), strict=True)
        return [trie.leaves[trie.leaf(tuple(tokens))] for trie, tokens in rows]

    def _opening(self, prompts: list[Ids]) -> tuple[int, Any]:
        if not self._cached:
            return 0, None
        common = tuple(os.path.commonprefix([prompt[:-1] for prompt in prompts]))
        known = len(os.path.commonprefix([common, self._kept]))
        if 0 < known < len(self._kept):
            self._cache.crop(known - len(self._kept))
        if known < len(common):
            new = torch.tensor([common[known:]], device=self._model.device)
            self._cache = self._model(new, cache=self._cache if known else None, logits_to_keep=1).cache
        self._kept, cache = common, copy.deepcopy(self._cache)
        cache.batch_repeat_interleave(len(prompts))
        return len(common), cache


def _joined(ids: torch.Tensor, mask: torch.Tensor, rests: list[Ids]) -> tuple[torch.Tensor, torch.Tensor]:
    """Padding goes between the two parts."""
    longest = max(map(len, rests))
    padded = ids.new_tensor([(-1,) * (longest - len(rest)) + rest for rest in rests])
    return torch.cat([ids, padded.clamp(min=0)], 1), torch.cat([mask, padded >= 0], 1)


class _Server(ABC):
    def __init__(self, url: str, chat: ChatFormat) -> None:
        self._url, self._chat = url.rstrip("/").removesuffix("/v1"), chat

    def _decide(self, decision: Any, think: int, slot: int) -> str:
        if len(decision.legal_actions) == 1:
            return decision.legal_actions[0]
        ids = self._chat.prompt(decision.prompt, decision.observation, thinking=think > 0)
        if think:
            ids += reasoning.close(self._chat, tuple(self.write(ids, think, slot))).ids
        trie = self._chat.trie(decision.legal_actions)
        return trie.leaves[self._choose(ids, trie, slot)]

    @abstractmethod
    def write(self, prompt: Ids, length: int, slot: int = 0) -> Sequence[int]: ...

    @abstractmethod
    def _choose(self, ids: Ids, trie: ActionTrie, slot: int) -> Ids: ...

    def _request(self, route: str, **body: Any) -> Any:
        return request(self._url + route, **body)


def request(url: str, **body: Any) -> Any:
    data = json.dumps(body).encode() if body else None
    with urlopen(Request(url, data, {"Content-Type": "application/json"})) as reply:
        return json.load(reply)


def settle(side: Any) -> None:
    """vLLM spins on a core for a second after its last request, which would slow whatever is timed next."""
    time.sleep(1.2 if isinstance(side, Vllm) else 0)


def served_model(url: str) -> str:
    return request(url.rstrip("/").removesuffix("/v1") + "/v1/models")["data"][0]["id"]


class LlamaServer(_Server):
    """A grammar of token ids. Each slot keeps its last prompt, so like prompts go to one slot, in order."""

    def __init__(self, url: str, chat: ChatFormat, slots: int) -> None:
        super().__init__(url, chat)
        self._slots = slots

    def act_in_any_slot(self, batch: Batch) -> list[str]:
        """All decisions are sent at once, and the server finds the slot with the nearest prompt."""
        with ThreadPoolExecutor(len(batch)) as pool:
            return list(pool.map(self._decide, batch, repeat(0), repeat(-1)))

    def act(self, batch: Batch, think: int) -> list[str]:
        slots = min(self._slots, len(batch)) if think else 1
        order = sorted(range(len(batch)), key=lambda row: batch[row].observation)

        def serve(slot: int) -> dict[int, str]:
            rows = order[-(-slot * len(order) // slots) : -(-(slot + 1) * len(order) // slots)]
            return {row: self._decide(batch[row], think, slot) for row in rows}

        with ThreadPoolExecutor(slots) as pool:
            actions = {row: action for served in pool.map(serve, range(slots)) for row, action in served.items()}
        return [actions[row] for row in range(len(batch))]

    def write(self, prompt: Ids, length: int, slot: int = 0) -> Sequence[int]:
        return self._complete(prompt, length, slot, ignore_eos=True)

    def _choose(self, ids: Ids, trie: ActionTrie, slot: int) -> Ids:
        forced, (grammar, longest) = trie.skip_forced(()).path, trie.grammar()
        return trie.leaf(tuple(self._complete(ids + forced, longest, slot, grammar=grammar)))

    def _complete(self, ids: Ids, limit: int, slot: int, **more: Any) -> list[int]:
        sampling = {"samplers": ["temperature"], "temperature": 1.0, "return_tokens": True, "cache_prompt": True}
        return self._request("/completion", prompt=ids, n_predict=limit, id_slot=slot, **sampling, **more)["tokens"]


class Vllm(_Server):
    """One request for each fork, with `allowed_token_ids`, which is faster than its `choice` constraint."""

    def __init__(self, url: str, chat: ChatFormat) -> None:
        super().__init__(url, chat)
        self._name = served_model(url)

    def act(self, batch: Batch, think: int) -> list[str]:
        with ThreadPoolExecutor(len(batch)) as pool:
            return list(pool.map(self._decide, batch, repeat(think), repeat(0)))

    def write(self, prompt: Ids, length: int, slot: int = 0) -> Sequence[int]:
        return self._complete(prompt, length, ignore_eos=True)["token_ids"]

    def _choose(self, ids: Ids, trie: ActionTrie, slot: int) -> Ids:
        fork = trie.skip_forced(())
        while fork.children:
            (token,) = self._complete(ids + fork.path, 1, allowed_token_ids=fork.children)["token_ids"]
            fork = trie.skip_forced((*fork.path, token))
        return fork.path

    def _complete(self, ids: Ids, limit: int, **more: Any) -> Any:
        sampling = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "return_token_ids": True}
        reply = self._request("/v1/completions", model=self._name, prompt=ids, max_tokens=limit, **sampling, **more)
        return reply["choices"][0]
