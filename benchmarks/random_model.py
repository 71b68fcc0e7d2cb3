"""A Qwen3 network with random weights, and a tokenizer for it, made with no download."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import workload
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Qwen3Config

from npo_arena.decoding.chat import ChatFormat

_NAMES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
QWEN3_8B = dict(zip(_NAMES, (4096, 12288, 36, 32, 8), strict=True), head_dim=128, vocab_size=151_936)
SMALL = dict(zip(_NAMES, (128, 256, 2, 4, 2), strict=True), head_dim=32, vocab_size=4096)
_TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}<|start|>assistant\n"
    "{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}"
)


def build_network(shape: dict[str, int], device: str) -> Any:
    torch.manual_seed(0)
    config = Qwen3Config(**shape, max_position_embeddings=40_960)
    with torch.device(device):
        return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval().requires_grad_(False)


def build_chat(vocabulary: int) -> ChatFormat:
    """Its merges are learnt from the games, so prompts have about their real length. Made-up words fill the rest."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    batches = [next(workload.batches(game, 24, workload.PROMPTS["short"], 1)) for game in ("Nim", "ConnectFour")]
    trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    core.train_from_iterator((each.prompt + each.observation for batch in batches for each in batch), trainer)
    saved, special = json.loads(core.to_str()), ["<|end|>", "<|start|>", "<think>", "</think>"]
    saved["model"]["vocab"] |= {f"w{number}": number for number in range(core.get_vocab_size(), vocabulary - 4)}
    core = Tokenizer.from_str(json.dumps(saved))
    core.add_special_tokens(special)
    return ChatFormat(PreTrainedTokenizerFast(tokenizer_object=core, eos_token=special[0], chat_template=_TEMPLATE))


@contextmanager
def in_float32(network: Any) -> Iterator[None]:
    """Each part is widened only while it runs, which loses nothing and needs little memory."""

    def widen(module: torch.nn.Module, *_: object) -> None:
        module.float()

    def narrow(module: torch.nn.Module, *_: object) -> None:
        module.bfloat16()

    with ExitStack() as hooks:
        for part in (network.model.embed_tokens, *network.model.layers, network.model.norm, network.lm_head):
            hooks.enter_context(part.register_forward_pre_hook(widen))
            hooks.enter_context(part.register_forward_hook(narrow))
        yield
