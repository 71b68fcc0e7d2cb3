"""Ask the teacher for a new prompt. A reply that is not a whole prompt never becomes one."""

import re
from collections.abc import Mapping, Sequence

from npo_arena.core.records import Episode, TeacherReply
from npo_arena.experiment.run import Run
from npo_arena.trainers import traces

# From the first fence to the last, as a prompt may hold more.
_FENCED = re.compile(r"`{3,}(?:[a-z]*[ \t]*\r?\n)?(.*)```", re.DOTALL)


def revise(run: Run, prompt: str, batches: Sequence[Sequence[Episode]], render: traces.Render) -> str:
    """The teacher's new prompt, or else the old one."""
    fitted = traces.fit(batches, render, run.teacher_fits)
    episodes = sum(map(len, batches))
    cut = {"episodes": episodes, "episodes_shown": fitted.episodes, "most_turns_shown": fitted.turns}
    return rewrite(run, prompt, fitted.request, cut if fitted.episodes < episodes or fitted.turns else None)


def rewrite(run: Run, prompt: str, request: str, cut: Mapping[str, int | None] | None = None) -> str:
    """The fenced prompt in the teacher's reply to this request, or else the old one."""
    new, problem = _read(run.ask(request))
    run.note("revision", old=prompt, new=new, problem=problem, cut=cut)
    return new or prompt


def _read(reply: TeacherReply) -> tuple[str | None, str | None]:
    if reply.finish != "complete":
        return None, reply.finish
    if not (fenced := _FENCED.search(reply.text)):
        return None, "no fenced prompt" if reply.text.strip() else "empty"
    prompt = fenced[1].rstrip("`").strip()
    return (prompt, None) if prompt else (None, "empty")
