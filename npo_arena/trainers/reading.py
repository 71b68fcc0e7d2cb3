"""Find the new prompts in a teacher's reply, as a person would. In doubt, none is taken."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from npo_arena.core.records import Prompts, TeacherReply
from npo_arena.trainers.code_blocks import Block, find_blocks, is_caption

_NEW = re.compile(
    r"\b(new|revis|improv|updat|rewrit|refin|final|better|after|instead|replac|propos|suggest|use this|try)", re.I
)
_NOT_NEW = re.compile(r"\b(old|before|previous|current|original|existing|draft|example|instance|e\.g)s?\b", re.I)
_CODE_LABELS = {"python", "json", "diff", "bash", "sh"}


class Unusable(Exception):
    """The reply gives no prompt. The message says why."""


def read_prompts(reply: TeacherReply, old: Prompts) -> dict[str, str]:
    """The prompts that the reply gives, which may be only some of a pipeline's."""
    if reply.finish != "complete":
        raise Unusable(reply.finish)
    if not (blocks := find_blocks(reply.text.replace("\r\n", "\n"))):
        raise Unusable("no fenced prompt" if reply.text.strip() else "empty")
    if not any(block.text for block in blocks):
        raise Unusable("empty")
    candidates: dict[str, list[Block]] = defaultdict(list)
    for name, block in _assign_to_stages(blocks, list(old)):
        if block.text:
            candidates[name].append(block)
    if not candidates:
        raise Unusable("without headings")
    return {name: _choose(found, old[name]) for name, found in candidates.items()}


def _assign_to_stages(blocks: Sequence[Block], names: Sequence[str]) -> Iterator[tuple[str, Block]]:
    """A stage is named by a heading inside the block, by the block's label, or by the last heading above it."""
    by_lower_case = {name.lower(): name for name in names}
    heading, stage_above = _heading_pattern(names), None
    for block in blocks:
        preamble, *sections = heading.split(block.text)
        if len(names) == 1:  # Its name is a heading only at the very top.
            has_title = len(sections) == 2 and not preamble and block.text.startswith("#") and names[0]
            yield names[0], block._replace(text=sections[1].strip()) if has_title else block
            continue
        if above := heading.findall(block.prose):
            stage_above = by_lower_case[above[-1].lower()]
        if stage := by_lower_case.get(block.label, stage_above):
            yield stage, block._replace(text=_unwrap(preamble))
        elif not sections and not _is_aside(block):
            raise Unusable("without headings")
        for name, text in zip(sections[::2], sections[1::2], strict=True):
            yield by_lower_case[name.lower()], block._replace(text=_unwrap(text))


def _heading_pattern(names: Sequence[str]) -> re.Pattern[str]:
    """A line such as `### name`, `**Stage 2: name**` or `name prompt:`."""
    is_heading = r"(?=[ \t\d.)]*(?:#|\*\*|\[)|.*:[ \t]*$)"
    dressing = r"(?:[#*_`\[\]()\d.: \t]|stage|prompt|instruction|new|revised|updated)*"
    return re.compile(rf"^{is_heading}{dressing}({'|'.join(map(re.escape, names))})(?!\d){dressing}$", re.I | re.M)


def _unwrap(text: str) -> str:
    """A stage may have a fence of its own inside the outer one."""
    inner = find_blocks(text := text.strip()) or []
    return inner[0].text if len(inner) == 1 and not inner[0].prose and text.endswith("```") else text


def _choose(blocks: Sequence[Block], old: str) -> str:
    """The one block that is neither the old prompt quoted nor an aside."""
    if len({block.text for block in blocks}) == 1:
        return blocks[0].text
    texts = {block.text for block in blocks if block.text.split() != old.split() and not _is_aside(block)}
    if len(texts) != 1:
        raise Unusable("ambiguous")
    return texts.pop()


def _is_aside(block: Block) -> bool:
    """Whether the reply presents it as a draft, a quotation, an example or code."""
    caption = block.prose.strip().rpartition("\n")[2] if is_caption(block.prose) else ""
    words = f"{caption} {block.label}"
    return not _NEW.search(words) and (block.label in _CODE_LABELS or bool(_NOT_NEW.search(words)))
