"""Asking a chat model for its move in plain text, wherever no trie or schema can keep it legal."""

from npo_arena.agents.text import read_action
from npo_arena.servers.chat_model import Message

_MOST_LISTED = 1000


def write_messages(prompt: str, observation: str, request: str) -> list[Message]:
    return [{"role": "system", "content": prompt}, {"role": "user", "content": f"{observation}\n\n{request}".rstrip()}]


def list_legal_moves(legal: tuple[str, ...] | None) -> str:
    """One line, or nothing in a free-text game."""
    return f"Legal moves: {' '.join(legal[:_MOST_LISTED])}{' ...' if legal[_MOST_LISTED:] else ''}\n" if legal else ""


class MoveDialogue:
    """The messages that ask for one move. They grow with each reply that names no legal one."""

    def __init__(
        self, prompt: str, observation: str, legal: tuple[str, ...] | None, with_reasoning: bool, tries: int
    ) -> None:
        form = "Reason briefly, then end with your move" if with_reasoning else "Answer with your move alone,"
        self._request, self._legal, self._tries = f"{form} in square brackets.", legal, tries
        self.messages = write_messages(prompt, observation, list_legal_moves(legal) + self._request)
        self.illegal_replies = 0

    def read(self, reply: str) -> str | None:
        """The move to play, which after the last try may be illegal. None if the messages are to be sent again."""
        action = read_action(reply, self._legal)
        is_move = action in self._legal if self._legal else action.startswith("[")
        self.illegal_replies += not is_move
        if is_move or self.illegal_replies == self._tries:
            return action
        again = {"role": "user", "content": f"That is not a legal move. {self._request}"}
        self.messages = [*self.messages, {"role": "assistant", "content": reply}, again]
        return None
