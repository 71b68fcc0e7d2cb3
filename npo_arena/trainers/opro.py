"""OPRO, as an ablation of NPO: the same loop, but the teacher sees only prompts and their mean scores."""

from collections.abc import Sequence

from pydantic import Field

from npo_arena.core.errors import UsageError
from npo_arena.core.records import Episode
from npo_arena.experiment.run import Run
from npo_arena.trainers import npo
from npo_arena.trainers.revision import rewrite


class Opro(npo.Npo):
    name = "opro"

    window: int = Field(20, ge=1)

    def traces_shown(self, budget: int) -> int:
        return 0

    def next_prompt(self, run: Run, name: str, window: Sequence[npo.Round], batches: list[list[Episode]]) -> str:
        for first in range(len(window)):
            if run.teacher_fits(request := _request(name, window[first:])):
                cut = {"rounds": len(window), "rounds_shown": len(window) - first} if first else None
                return rewrite(run, window[-1].prompts[name], request, cut)
        raise UsageError("The teacher's context cannot hold even one prompt. Raise teacher_context.")


def _request(name: str, window: Sequence[npo.Round]) -> str:
    parts = ["A language model plays a game under an instruction. Here are its instructions so far, the best last."]
    for played in sorted(window, key=lambda each: each.mean):
        parts.append(f"# Instruction with mean score {played.mean:.3g}\n{played.prompts[name]}")
    parts.append(
        "# Your task\nWrite a new instruction under which the player scores higher. "
        "Write only the new instruction, between two lines of three backticks (```)."
    )
    return "\n\n".join(parts)
