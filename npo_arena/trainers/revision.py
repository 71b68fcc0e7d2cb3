"""Ask the teacher for a new prompt. A reply that is not a whole prompt never becomes one."""

import re
from collections.abc import Mapping, Sequence

from npo_arena.core.prompts import joined, parted
from npo_arena.core.records import Episode, Prompts, TeacherReply
from npo_arena.experiment.run import Run
from npo_arena.trainers import traces

# From the first fence to the last, as a prompt may hold more.
_FENCED = re.compile(r"`{3,}(?:[a-z]*[ \t]*\r?\n)?(.*)```", re.DOTALL)


def revise(run: Run, prompts: Prompts, batches: Sequence[Sequence[Episode]], render: traces.Render) -> Prompts:
    """The teacher's new prompts, or else the old ones."""
    fitted = traces.fit(batches, render, run.teacher_fits)
    episodes = sum(map(len, batches))
    cut = {"episodes": episodes, "episodes_shown": fitted.episodes, "most_turns_shown": fitted.turns}
    return rewrite_all(run, prompts, fitted.request, cut if fitted.episodes < episodes or fitted.turns else None)


def rewrite(run: Run, prompt: str, request: str) -> str:
    """The fenced prompt in the teacher's reply to this request, or else the old one."""
    return rewrite_all(run, {"": prompt}, request)[""]


def rewrite_all(run: Run, prompts: Prompts, request: str, cut: Mapping[str, int | None] | None = None) -> Prompts:
    """Several prompts come back in one fence, under their headings. One that is left out stays as it is."""
    text, problem = _read(run.ask(request))
    new = parted(text, prompts) if text else {}
    problem = problem or (None if new else "without headings")
    run.note("revision", old=joined(prompts), new=joined({**prompts, **new}) if new else None, problem=problem, cut=cut)
    return {**prompts, **new}


def answer_format(prompts: Prompts) -> str:
    headings = " Keep each stage's heading line, which begins with ###." if len(prompts) > 1 else ""
    return f"Write only the new instruction, between two lines of three backticks (```).{headings}"


def _read(reply: TeacherReply) -> tuple[str | None, str | None]:
    if reply.finish != "complete":
        return None, reply.finish
    if not (fenced := _FENCED.search(reply.text)):
        return None, "no fenced prompt" if reply.text.strip() else "empty"
    prompt = fenced[1].rstrip("`").strip()
    return (prompt, None) if prompt else (None, "empty")
