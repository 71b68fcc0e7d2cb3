"""Load a transformers model by its Hub name or folder, on the best device found."""

import gc
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

from npo_arena.core.errors import ModelError, UsageError, first_line
from npo_arena.core.protocols import Identity
from npo_arena.core.records import AskedPrecision, Precision
from npo_arena.decoding.chat import ChatFormat
from npo_arena.engine import hub
from npo_arena.engine.engine import Engine
from npo_arena.engine.int8 import quantize
from npo_arena.engine.kernels import IS_X86
from npo_arena.engine.linear import pack_linear_layers
from npo_arena.engine.norms import fuse_rms_norms
from npo_arena.engine.precision import has_bfloat16


@dataclass(frozen=True)
class LocalModel:
    """A model whose weights are in this process."""

    name: str
    revision: str
    precision: Precision
    engine: Engine
    chat: ChatFormat

    @property
    def identity(self) -> Identity:
        device = self.engine.network.device.type
        return {"model": self.name, "revision": self.revision, "device": device, "precision": self.precision}

    def price(self, read: int, written: int) -> float:
        return 0.0  # Nobody sends a bill.


_loaded: WeakValueDictionary[tuple[str, str, Precision], LocalModel] = WeakValueDictionary()


def load_model(name: str, precision: AskedPrecision | None = None, revision: str | None = None) -> LocalModel:
    """Student, opponent and teacher share one copy when they name the same model."""
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    name = hub.full_name(name)
    if precision is None or precision == "auto":
        precision = choose_precision(device)
    if precision == "int8" and not (device == "cpu" and IS_X86):
        raise UsageError("int8 has kernels only for x86 processors, without a GPU. Use another precision.")
    key = name, hub.find_revision(name, revision), precision
    if (loaded := _loaded.get(key)) is None:
        loaded = _loaded[key] = _load(*key, device)
    return loaded


def choose_precision(device: str) -> Precision:
    return "bfloat16" if has_bfloat16(device) else "float32"


def _load(name: str, revision: str, precision: Precision, device: str) -> LocalModel:
    gc.collect()  # The modules of a model that was dropped refer to each other, and so still hold its weights.
    if device == "cuda":  # cuDNN builds a plan for each new shape, and almost every pass has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    logging.disable_progress_bar()
    source, chat = hub.source(name, revision), hub.load_chat(name, revision)
    try:
        config = AutoConfig.from_pretrained(name, **source)
        # The default attention silently leaves out Gemma 2's cap on attention scores.
        capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name,
            dtype=getattr(torch, choose_precision(device) if precision == "int8" else precision),
            attn_implementation="eager" if capped else None,
            use_safetensors=True,
            output_loading_info=True,
            **source,
        )
        network, report = loaded
        network.to(device).eval().requires_grad_(False)
    except Exception as error:  # Each file format's reader has errors of its own.
        raise ModelError(f"Cannot load the model {name!r}: {first_line(error)}") from error
    if report["missing_keys"]:  # transformers would fill them at random.
        raise ModelError(f"The files of {name!r} lack weights, such as {min(report['missing_keys'])}.")
    vocabulary = min(chat.vocabulary, config.get_text_config().vocab_size)
    engine = Engine.from_network(network, vocabulary, swap_kernels=partial(_swap_kernels, precision, chat))
    return LocalModel(name, revision, precision, engine, chat)


def _swap_kernels(precision: Precision, chat: ChatFormat, network: Any) -> None:
    gc.collect()  # The copy on which the tree was tried would keep the weights that packing frees.
    fuse_rms_norms(network)
    if precision == "int8":
        quantize(network, chat)
    else:
        pack_linear_layers(network)
