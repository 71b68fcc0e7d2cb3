"""Load a transformers model by its Hub name or folder, on the best device found."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

from npo_arena.core.errors import ModelError, first_line
from npo_arena.core.protocols import Identity
from npo_arena.decoding.chat import ChatFormat
from npo_arena.models import hub
from npo_arena.models.engine import Engine


@dataclass(frozen=True)
class LocalModel:
    name: str
    revision: str
    engine: Engine
    chat: ChatFormat

    @property
    def identity(self) -> Identity:
        model = self.engine.model
        precision = str(model.dtype).removeprefix("torch.")
        return {"model": self.name, "revision": self.revision, "device": model.device.type, "precision": precision}


_loaded: WeakValueDictionary[tuple[str, str], LocalModel] = WeakValueDictionary()


def load_model(name: str) -> LocalModel:
    """Student, opponent and teacher share one copy when they name the same model."""
    name = hub.full_name(name)
    revision = hub.revision_of(name)
    if (loaded := _loaded.get((name, revision))) is None:
        loaded = _loaded[name, revision] = _load(name, revision)
    return loaded


def _load(name: str, revision: str) -> LocalModel:
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    logging.disable_progress_bar()
    source, chat = hub.source(name, revision), hub.load_chat(name, revision)
    try:
        config = AutoConfig.from_pretrained(name, **source)
        # The default attention silently leaves out Gemma 2's cap on attention scores.
        capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name,
            dtype=torch.bfloat16 if device == "cuda" else torch.float32,
            attn_implementation="eager" if capped else None,
            use_safetensors=True,
            output_loading_info=True,
            **source,
        )
        model, report = loaded
        model.to(device).eval().requires_grad_(False)
    except Exception as error:  # Each file format's reader has errors of its own.
        raise ModelError(f"Cannot load the model {name!r}: {first_line(error)}") from error
    if report["missing_keys"]:  # transformers would fill them at random.
        raise ModelError(f"The files of {name!r} lack weights, such as {min(report['missing_keys'])}.")
    vocabulary = min(chat.vocabulary, config.get_text_config().vocab_size)
    return LocalModel(name, revision, Engine.around(model, vocabulary), chat)
