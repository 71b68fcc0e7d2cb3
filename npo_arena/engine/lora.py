"""A LoRA adapter on a copy of a network's modules. The original, and so a frozen opponent, is never touched."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as _PEFT_TARGETS
from torch.overrides import TorchFunctionMode

from npo_arena.core.errors import ModelError, UsageError, first_line
from npo_arena.engine.load import LocalModel
from npo_arena.engine.runner import copy_sharing_weights

_FILES = ("adapter_config.json", "adapter_model.safetensors")
_USUAL_TARGETS = ("q_proj", "v_proj")
_RANDOM_FUNCTIONS = ("kaiming_uniform_", "uniform_", "normal_", "randn")


class Adapter:
    """A LoRA adapter, with an engine that applies it."""

    def __init__(self, base: LocalModel, peft_model: Any) -> None:
        self._base = base  # While it is held, loading the model again finds this copy.
        self._peft_model = peft_model.eval()
        self.engine = base.engine.with_network(peft_model.get_base_model())
        self.named_parameters = {name: weight for name, weight in peft_model.named_parameters() if "lora_" in name}
        self.parameters = list(self.named_parameters.values())
        self.targets = sorted(peft_model.active_peft_config.target_modules)

    @classmethod
    def create(cls, base: LocalModel, rank: int, alpha: float, targets: tuple[str, ...] | None, seed: int) -> Self:
        """It changes nothing until it is trained."""
        modules = list(targets or _PEFT_TARGETS.get(base.engine.network.config.model_type, _USUAL_TARGETS))
        config = LoraConfig(r=rank, lora_alpha=alpha, target_modules=modules, task_type="CAUSAL_LM")  # type: ignore[arg-type]
        try:
            with _building(seed):
                return cls(base, get_peft_model(copy_sharing_weights(base.engine.network), config))
        except ValueError as error:
            raise UsageError(f"Set the grpo option 'targets' for {base.name}: {first_line(error)}") from None

    @classmethod
    def load(cls, base: LocalModel, folder: Path) -> Self:
        for file in _FILES:
            if not (folder / file).is_file():  # PEFT would go on to look for a pickle, then on the Hub.
                raise UsageError(f"{folder} lacks {file}.")
        try:
            with _building(seed=0):  # As trainable, since the engine would pack a copy of frozen weights.
                return cls(
                    base,
                    PeftModel.from_pretrained(copy_sharing_weights(base.engine.network), folder, is_trainable=True),
                )
        except Exception as error:
            raise ModelError(f"Cannot load the adapter in {folder}: {first_line(error)}") from error

    def copy(self) -> Self:
        """One with the same weights, which can be trained while this one stays as it is."""
        config = deepcopy(self._peft_model.active_peft_config)
        with _building(seed=0):
            made = type(self)(self._base, get_peft_model(copy_sharing_weights(self._base.engine.network), config))
        for name, weight in made.named_parameters.items():
            weight.data.copy_(self.named_parameters[name].data)
        return made

    def save(self, folder: Path) -> None:
        self._peft_model.save_pretrained(folder, save_embedding_layers=False)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for weight in self.parameters:
            digest.update(weight.detach().float().cpu().numpy().tobytes())
        return digest.hexdigest()[:16]


@contextmanager
def _building(seed: int) -> Iterator[None]:
    with _PrivateRandom(seed), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*tie_word_embeddings")  # It is about merging, which is never done.
        yield


class _PrivateRandom(TorchFunctionMode):
    """A mode that gives this thread's initialisers their own generator. PEFT would use the global one."""

    def __init__(self, seed: int) -> None:
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(
        self, function: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        own = {"generator": self._generator} if getattr(function, "__name__", "") in _RANDOM_FUNCTIONS else {}
        return function(*args, **(kwargs or {}) | own)
