"""A LoRA adapter on a twin of a model. The model itself, and so a frozen opponent, is never touched."""

import hashlib
from pathlib import Path
from typing import Any, Self

import torch
from peft import LoraConfig, PeftModel, get_peft_model

from npo_arena.core.errors import ModelError, UsageError, first_line
from npo_arena.models.loading import LocalModel
from npo_arena.models.packed import twin

_FILES = ("adapter_config.json", "adapter_model.safetensors")


class Adapter:
    def __init__(self, base: LocalModel, peft_model: Any) -> None:
        self._base = base  # While it is held, loading the model again finds this copy.
        self._peft_model = peft_model.eval()
        self.engine = base.engine.sibling(peft_model.get_base_model())
        self.parameters = [weight for name, weight in peft_model.named_parameters() if "lora_" in name]

    @classmethod
    def fresh(cls, base: LocalModel, rank: int, alpha: float, targets: tuple[str, ...] | None, seed: int) -> Self:
        """It changes nothing until it is trained."""
        modules = list(targets) if targets else None
        config = LoraConfig(r=rank, lora_alpha=alpha, target_modules=modules, task_type="CAUSAL_LM")  # type: ignore[arg-type]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            try:
                return cls(base, get_peft_model(twin(base.engine.model), config))
            except ValueError as error:
                raise UsageError(f"Set the grpo option 'targets' for {base.name}: {first_line(error)}") from None

    @classmethod
    def load(cls, base: LocalModel, folder: Path) -> Self:
        for file in _FILES:
            if not (folder / file).is_file():  # PEFT would go on to look for a pickle, then on the Hub.
                raise UsageError(f"{folder} lacks {file}.")
        try:
            with torch.random.fork_rng(devices=[]):
                return cls(base, PeftModel.from_pretrained(twin(base.engine.model), folder))
        except Exception as error:
            raise ModelError(f"Cannot load the adapter in {folder}: {first_line(error)}") from error

    def save(self, folder: Path) -> None:
        self._peft_model.save_pretrained(folder, save_embedding_layers=False)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for weight in self.parameters:
            digest.update(weight.detach().float().cpu().numpy().tobytes())
        return digest.hexdigest()[:16]
