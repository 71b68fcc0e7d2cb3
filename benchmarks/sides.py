"""The sides of a contest on one model: the engine in two precisions, and each peer at each setting worth trying."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import peers
import servers
import torch
from transformers import AutoModelForCausalLM
from workload import Batch

import npo_arena as arena
from npo_arena.decoding.backend import Continuation, Generation, Ids
from npo_arena.decoding.chat import ChatFormat
from npo_arena.decoding.decoder import Decoding
from npo_arena.engine import hub
from npo_arena.engine.load import choose_precision

ENGINE, INT8, QUANTIZED_PEER = "engine", "engine, int8", "llama-server, Q8_0"
PRECISION = choose_precision("cpu")


class EngineSide:
    """The engine as an agent uses it, except that nothing ends its reasoning early."""

    def __init__(self, model: str, precision: str) -> None:
        self.agent = arena.load_agent(f"hf:{model}", think=0, precision=precision)
        self._engine = engine = self.agent.model.engine
        self.context, self.lookahead_tokens, self.score = engine.context, engine.lookahead_tokens, engine.score

    def generate(self, generations: Sequence[Generation], temperature: float) -> list[Continuation]:
        endless = [replace(each, stops=lambda ids, each=each: each.stops(ids) and False) for each in generations]
        return self._engine.generate(endless, temperature)

    def act(self, batch: Batch, think: int) -> list[str]:
        decoder = replace(self.agent.decoder, backend=self, decoding=Decoding(think=think))
        return [choice.action for choice in decoder.act(batch)]

    def write(self, prompt: Ids, length: int) -> Sequence[int]:
        return self.generate([Generation(prompt, length, len(prompt), lambda ids: False)], 1.0)[0].ids


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--vllm", type=Path, metavar="PYTHON", help="One that has vLLM.")
    parser.add_argument(
        "--vllm-dtypes", nargs="+", default=sorted({"auto", "auto" if PRECISION == "bfloat16" else PRECISION})
    )
    parser.add_argument("--llama", type=Path, metavar="PROGRAM")
    parser.add_argument("--gguf", type=Path, default=Path(), metavar="FOLDER", help="With MODEL-F16.gguf and -Q8_0.")


def load_chat(model: str) -> ChatFormat:
    return hub.load_chat(model, hub.find_revision(model, None))


def list_sides(
    model: str, options: argparse.Namespace, slots: int, slot_tokens: int
) -> dict[str, Callable[[], AbstractContextManager[peers.Side]]]:
    """By its name, how to start each side. The slots are llama-server's."""
    chat = load_chat(model)

    @contextmanager
    def start_engine(precision: str) -> Iterator[peers.Side]:
        yield EngineSide(model, precision)

    @contextmanager
    def start_generate() -> Iterator[peers.Side]:
        yield peers.Generate(AutoModelForCausalLM.from_pretrained(model, dtype=getattr(torch, PRECISION)), chat, True)

    @contextmanager
    def start_vllm(dtype: str) -> Iterator[peers.Side]:
        with servers.serve_vllm(options.vllm, model, dtype) as url:
            yield peers.Vllm(url, chat)

    @contextmanager
    def start_llama(kind: str) -> Iterator[peers.Side]:
        weights = options.gguf / f"{Path(model).name}-{kind}.gguf"
        with servers.serve_llama(options.llama, weights, slots, slot_tokens) as url:
            yield peers.LlamaServer(url, chat, slots)

    sides = {ENGINE: partial(start_engine, PRECISION), INT8: partial(start_engine, "int8"), "generate": start_generate}
    if options.vllm:
        sides |= {f"vLLM, {dtype}": partial(start_vllm, dtype) for dtype in options.vllm_dtypes}
    if options.llama:
        sides |= {f"llama-server, {kind}": partial(start_llama, kind) for kind in ("F16", "Q8_0")}
    return sides
