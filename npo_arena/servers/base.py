"""What the servers that take token ids have in common. Each is a `TokenModel`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Identity
from npo_arena.core.records import Mode
from npo_arena.core.seeds import derive_seed
from npo_arena.decoding.backend import Continuation, Fork, Generation, Ids, Query, Scores
from npo_arena.decoding.chat import ChatFormat
from npo_arena.servers.endpoint import Endpoint, ServedName
from npo_arena.servers.faults import Passing

# Whatever is left out comes from the model's own generation settings. Each server turns top-k off in its own way.
UNTRUNCATED = {"top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
_PROBE_TEXT = "Rook to e4, then [17 b]"
_UNSTATED_CONTEXT = 1 << 20  # The server refuses an overlong prompt by itself.


class TokenServer(ABC):
    """A server that scores and samples token ids."""

    kind: ClassVar[str]
    renaming = "It takes a name from --served-model-name."
    text_field: ClassVar[str]  # In the reply of /detokenize.

    def __init__(self, endpoint: Endpoint, model: str, chat: ChatFormat) -> None:
        self.endpoint, self.model, self.served = endpoint, model, ServedName(endpoint)
        listing = endpoint.request("/v1/models")
        with endpoint.reading(f"that of {self.kind}"):
            cards = {card["id"]: card for card in listing["data"]}
        if model not in cards:
            served = endpoint.redact(", ".join(map(str, cards)))
            raise UsageError(f"{endpoint.url} serves {served or 'no model'}, not {model}. {self.renaming}")
        with endpoint.reading(f"that of {self.kind}"):
            self.context, self.weights = self._describe(cards[model])
            spelt = endpoint.if_offered("/detokenize", {"model": model, "tokens": chat.spell(_PROBE_TEXT)})
            text = spelt[self.text_field].strip() if spelt else _PROBE_TEXT
        if text != _PROBE_TEXT:
            raise UsageError(f"{model} at {endpoint.url} has another vocabulary than the tokenizer that was loaded.")
        self._probe(chat.spell(_PROBE_TEXT))

    def require(self, mode: Mode, temperature: float) -> None:
        if mode == "global" and temperature not in (0, 1):  # It would take the scores of the whole vocabulary.
            raise UsageError(f"{self.kind} gives the global distribution only at temperature 1.")

    def lookahead_tokens(self, length: int) -> int:
        return 8  # Each fork is a prompt of its own, so looking ahead is dear.

    def invalidate_cache(self) -> None:  # noqa: B027
        """A server keeps its own cache."""

    def count_fitting(self, length: int) -> int:
        """One, since a server makes its own batches of the requests in flight."""
        return 1

    def score(self, queries: Sequence[Query], temperature: float) -> list[Scores]:
        def scores(query: Query) -> Scores:
            self.require("global" if query.normalised else "local", temperature)
            found: Scores = np.array(self._log_probs(query.prefix, query.forks) if query.forks else [], float)
            if not (np.isfinite(found) & (found < 1e-3)).all():
                raise self.endpoint.failure("its scores are not log-probabilities.")
            return found / temperature

        return self.endpoint.each(scores, queries)

    def generate(self, generations: Sequence[Generation], temperature: float) -> list[Continuation]:
        return self.endpoint.each(lambda generation: self._generate(generation, temperature), generations)

    def _generate(self, generation: Generation, temperature: float) -> Continuation:
        """Only `stops` ends it. Where the server stops sooner, as at its own cap on a reply, it is asked to go on."""
        ids: list[int] = []
        log_probs: list[float] = []
        while True:
            seed = derive_seed("server", generation.seed, len(ids)) % (1 << 31)
            prefix, limit = (*generation.prefix, *ids), generation.limit - len(ids)
            with self.endpoint.reading("a list of sampled tokens"):
                new = [
                    (int(token), float(value))
                    for token, value in self._sample(prefix, limit, seed, temperature, generation)
                ]
            if not new:
                raise self.endpoint.failure("it sampled no token.")
            for token, log_prob in new:
                ids.append(token)
                log_probs.append(log_prob if temperature == 1 else math.nan)  # Servers differ in when they scale.
                if len(ids) == generation.limit or generation.stops(ids):
                    return Continuation(tuple(ids), tuple(log_probs))

    def _describe(self, card: Any) -> tuple[int, Identity]:
        """The context's length, and what the server tells of its weights."""
        return int(card.get("max_model_len") or _UNSTATED_CONTEXT), {"root": card.get("root")}

    def _ask(self, route: str, body: object) -> Any:
        def read(reply: Any) -> Any:
            with self.endpoint.reading(f"that of {self.kind}", Passing):
                if self._is_aborted(self.endpoint.reject_error(reply)):
                    raise self.endpoint.failure("it aborted the request.", Passing)
                self.served.check(reply.get("model") if isinstance(reply, dict) else None)
            return reply

        return self.endpoint.ask(route, body, read)

    @abstractmethod
    def _probe(self, prefix: Ids) -> None:
        """Ask for one token. The reply names the served model, and the request can later show that the server is up."""

    @abstractmethod
    def _is_aborted(self, reply: Any) -> bool: ...

    @abstractmethod
    def _log_probs(self, prefix: Ids, forks: Sequence[Fork]) -> list[float]:
        """At temperature 1, over the whole vocabulary: each fork's children, one fork after another."""

    @abstractmethod
    def _sample(
        self, prefix: Ids, limit: int, seed: int, temperature: float, ends: Generation
    ) -> list[tuple[int, float]]:
        """New tokens, with their log-probabilities at temperature 1."""
