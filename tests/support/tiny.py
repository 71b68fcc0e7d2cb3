"""Real architectures and tokenizers at toy size, with random weights."""

from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

import npo_arena as arena

CHAT = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
OPENS_THINK = CHAT + "{{ '<think>\n' }}"
SWITCHES_THINK = CHAT + "{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}"
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + CHAT

_SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.2}
_GROUPED = {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
_LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 2}
_LATENT = {"qk_nope_head_dim": 8, "qk_rope_head_dim": 8, "v_head_dim": 8, "kv_lora_rank": 8, "q_lora_rank": 8}
ARCHITECTURES = {
    "llama": _GROUPED,
    "qwen3": _GROUPED,
    "smollm3": {**_GROUPED, "no_rope_layer_interval": 2},
    "qwen3_moe": {**_GROUPED, "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "deepseek_v3": {**_LATENT, "intermediate_size": 48, "num_key_value_heads": 4},  # Keys wider than values.
    "gpt2": {},
    "phi": {"intermediate_size": 48},
    "mistral": {**_GROUPED, "sliding_window": 8},
    "gemma3_text": {**_GROUPED, "sliding_window": 512},
    "gemma2": {**_GROUPED, "attn_logit_softcapping": 1.0, "final_logit_softcapping": 3.0},
    "granite": {**_GROUPED, "logits_scaling": 4.0},
    "bloom": {},
    "gpt_oss": {**_GROUPED, "num_local_experts": 4, "num_experts_per_tok": 2},
    "lfm2": {**_GROUPED, "layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {**_GROUPED, **_LINEAR, "layer_types": ["linear_attention", "full_attention"]},
}


@cache
def tokenizer(kind="bytes", template=CHAT, think_tokens=False):
    """`bytes` is byte-level BPE; `pieces` marks word starts as SentencePiece does, the first word too."""
    if kind == "bytes":
        core = Tokenizer(models.BPE())
        core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    else:
        core = Tokenizer(models.BPE())
        core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        core.decoder = decoders.Metaspace(prepend_scheme="first")
        alphabet = [*map(chr, range(33, 127)), "\n"]
    states = [arena.make(name).new(0) for name in (*arena.games("paper6"), "TicTacToe", "Nim")]
    texts = [text for state in states for text in (state.observe(0), *state.legal_actions(), "So.</think>")]
    special = ["<|end|>", "<|start|>"]
    trainer = trainers.BpeTrainer(
        vocab_size=700, initial_alphabet=alphabet, special_tokens=special, show_progress=False
    )
    core.train_from_iterator(texts, trainer)
    if think_tokens:
        core.add_tokens(["<think>", "</think>"])
    end = special[0]
    return PreTrainedTokenizerFast(tokenizer_object=core, eos_token=end, pad_token=end, chat_template=template)


def network(architecture="llama", vocabulary=700, **settings):
    settings = {"max_position_embeddings": 2048, **_SIZE, **ARCHITECTURES[architecture], **settings}
    ids = {"bos_token_id": None, "eos_token_id": 0, "pad_token_id": 0}
    config = AutoConfig.for_model(architecture, vocab_size=vocabulary, **ids, **settings)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval().requires_grad_(False)


def save(folder, architecture="llama", words=None, model=None, **settings):
    """Write a model's folder, and return its agent name."""
    words = words or tokenizer()
    words.save_pretrained(folder)
    (model or network(architecture, len(words), **settings)).save_pretrained(folder)
    return f"hf:{folder}"
