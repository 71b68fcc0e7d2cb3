"""Programs that some tests drive."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.error import URLError
from urllib.request import urlopen

import gguf
import pytest


def program(*names):
    """A test is skipped where its program is absent, except under .ci/run."""
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        (pytest.fail if os.environ.get("NPO_ARENA_ALL_TESTS") else pytest.skip)(f"{names[0]} is not installed")
    return found


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def llama_server(weights, alias):
    port = free_port()
    options = {"--model": weights, "--alias": alias, "--host": "127.0.0.1", "--port": port, "--parallel": 4}
    options |= {"--ctx-size": 8192, "--threads": 1, "--flash-attn": "off"}
    words = [str(word) for option in options.items() for word in option]
    with subprocess.Popen(
        [program("llama-server"), *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while not _answers(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _answers(url):
    try:
        with urlopen(url):
            return True
    except (URLError, ConnectionError):
        return False


_LAYERS = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "lm_head": "output",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}


def write_gguf(path, network, words):
    """A Llama with a byte-level tokenizer, in llama.cpp's format."""
    config, file = network.config, gguf.GGUFWriter(path, "llama")
    sizes = {
        "context_length": config.max_position_embeddings,
        "embedding_length": config.hidden_size,
        "block_count": config.num_hidden_layers,
        "feed_forward_length": config.intermediate_size,
        "attention.head_count": config.num_attention_heads,
        "attention.head_count_kv": config.num_key_value_heads,
    }
    for key, size in sizes.items():
        file.add_uint32(f"llama.{key}", size)
    file.add_float32("llama.attention.layer_norm_rms_epsilon", config.rms_norm_eps)
    tokens = words.convert_ids_to_tokens(range(len(words)))
    merges = json.loads(words.backend_tokenizer.to_str())["model"]["merges"]
    file.add_string("tokenizer.ggml.model", "gpt2")
    file.add_string("tokenizer.ggml.pre", "gpt-2")
    file.add_array("tokenizer.ggml.tokens", tokens)
    # A control token adds no text. A random model's stray bytes would, and some builds fail on broken UTF-8.
    is_control = [token.startswith("<|") or "\ufffd" in words.decode([number]) for number, token in enumerate(tokens)]
    file.add_array("tokenizer.ggml.token_type", [3 if each else 1 for each in is_control])
    file.add_array("tokenizer.ggml.merges", list(map(" ".join, merges)))
    for end in ("bos", "eos"):
        file.add_uint32(f"tokenizer.ggml.{end}_token_id", words.eos_token_id)
    for name, weight in network.state_dict().items():
        values = weight.numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, where transformers rotates halves.
            values = (
                values.reshape(-1, 2, config.head_dim // 2, config.hidden_size).swapaxes(1, 2).reshape(values.shape)
            )
        for ours, theirs in _LAYERS.items():
            name = name.replace(ours, theirs)
        file.add_tensor(name, values)
    for write in (file.write_header_to_file, file.write_kv_data_to_file, file.write_tensors_to_file, file.close):
        write()
