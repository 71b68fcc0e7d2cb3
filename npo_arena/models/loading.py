"""Load a transformers model by its Hub name or folder, on the best device found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
from huggingface_hub import constants
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging
from transformers.utils.hub import cached_file, extract_commit_hash

from npo_arena.core.errors import ModelError, UsageError, first_line, suggestion
from npo_arena.core.protocols import Identity
from npo_arena.core.seeds import fingerprint
from npo_arena.decoding.chat import ChatFormat
from npo_arena.models.engine import Engine

_SMALL_MODELS = [f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B")]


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
    if (folder := Path(name).expanduser()).is_dir():
        name = str(folder.resolve())
    revision = _revision(name)
    if (loaded := _loaded.get((name, revision))) is None:
        loaded = _loaded[name, revision] = _load(name, revision)
    return loaded


def _revision(name: str) -> str:
    try:
        config = cached_file(name, "config.json")
    except (OSError, ValueError) as error:
        downloaded = Path(constants.HF_HUB_CACHE).glob("models--*/snapshots")
        known = [path.parent.name.removeprefix("models--").replace("--", "/") for path in downloaded]
        hint = suggestion(name, {*known, *_SMALL_MODELS} - {name}) or first_line(error)
        raise UsageError(f"Cannot find the model {name!r} on disk or on the Hub. {hint}") from None
    if config is None:
        raise UsageError(f"{name} has no config.json, so it is not a transformers model.")
    if not Path(name).is_dir():
        return str(extract_commit_hash(config, None))
    files = {path.name: path.stat() for path in Path(name).iterdir() if path.is_file()}
    return fingerprint({file: (stat.st_size, stat.st_mtime_ns) for file, stat in files.items()})[:40]


def _load(name: str, revision: str) -> LocalModel:
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    source: dict[str, Any] = {"trust_remote_code": False} | ({} if Path(name).is_dir() else {"revision": revision})
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name, **source)
        tokenizer = AutoTokenizer.from_pretrained(name, **source)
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
    end_ids = model.generation_config.eos_token_id
    chat = ChatFormat(tokenizer, end_ids if isinstance(end_ids, list) else [end_ids])
    vocabulary = min(len(tokenizer), config.get_text_config().vocab_size)
    return LocalModel(name, revision, Engine.around(model, vocabulary), chat)
