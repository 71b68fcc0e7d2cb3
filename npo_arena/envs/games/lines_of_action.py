from collections import Counter
from collections.abc import Iterable, Mapping

from npo_arena.envs.bridge import Env, TextArenaGame, mover_loses, win
from npo_arena.envs.openings import Opening, has_equal_pieces
from npo_arena.envs.scripted_play import Shortcut, select_best
from npo_arena.envs.text import grid

_FILES, _RANKS = "abcdefgh", "87654321"
_AXES = ((0, 1), (1, 0), (1, 1), (1, -1))
_QUIET_LIMIT = 60
_MOST_CAPTURES = 21  # Ten of each side's twelve pieces, then one that leaves a lone piece, which is a group.


class LinesOfAction(TextArenaGame):
    """Move as many squares as there are pieces on the line. Whoever first has all their pieces in one group wins.

    - A capture that leaves only the opponent in one group wins for the opponent. TextArena tests only the mover.
    - A player who cannot move loses. In TextArena the game stays open, with no move to make.
    - A third repetition is no draw, as the observation shows no earlier positions. Repeated play ends in the draw
      after 60 moves without a capture.
    """

    name = "LinesOfAction"
    engine = "LinesOfAction:LinesOfActionEnv"
    players = 2
    information = "perfect"
    opening = Opening(lengths=(2, 3), lookahead=0)

    @property
    def most_moves(self) -> int:
        return _MOST_CAPTURES * _QUIET_LIMIT

    def rules(self) -> str:
        return (
            "Lines of Action. O and X take turns to move one piece, O first. A piece moves along a rank, file or "
            "diagonal by exactly as many squares as there are pieces on that whole line, counting both sides' and "
            "itself. It may pass over your pieces but not over enemy pieces. It lands on an empty square (.) or on "
            "an enemy piece, which is captured. You win as soon as all your pieces form one group, touching by sides "
            "or corners; a lone piece is a group. If a move does this for both sides, the mover wins. If you have no "
            f"move on your turn, you lose. {_QUIET_LIMIT} moves in a row without a capture, counting both sides', "
            "are a draw.\n"
            "Write your move as the two squares in brackets, each a file and a rank, with no space, as in [b1b3]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        board = grid(([cell or "." for cell in row] for row in game["board"]), _FILES, _RANKS)
        return (
            f"You are {'OX'[player]}.\n{board}\n"
            f"Moves in a row without a capture: {game['halfmove_clock']} of {_QUIET_LIMIT}."
        )

    def moves(self, env: Env) -> Iterable[str]:
        board, mover = env.state.game_state["board"], env.state.current_player_id
        own, enemy = "OX"[mover], "XO"[mover]
        pieces = [(r, c) for r, row in enumerate(board) for c, piece in enumerate(row) if piece]
        starts = [(r, c) for r, c in pieces if board[r][c] == own]
        for down, right in _AXES:
            on_line = Counter([r * right - c * down for r, c in pieces])  # The key is constant along a line.
            for r, c in starts:
                count = on_line[r * right - c * down]
                for far, sign in ((count, 1), (-count, -1)):
                    row, column = r + far * down, c + far * right
                    if not (0 <= row < 8 and 0 <= column < 8) or board[row][column] == own:
                        continue
                    if enemy not in [board[r + i * down][c + i * right] for i in range(sign, far, sign)]:
                        yield f"[{_FILES[c]}{_RANKS[r]}{_FILES[column]}{_RANKS[row]}]"

    def step(self, env: Env, action: str) -> None:
        game, opponent = env.state.game_state, 1 - env.state.current_player_id
        game["rep_counter"].clear()
        env.step(action)
        captured = game["halfmove_clock"] == 0
        if captured and not env.state.done and env._connected("OX"[opponent]):
            win(env, opponent)

    def list_shortcuts(self) -> Mapping[str, Shortcut]:
        return {"towards the centre": lambda actions, seat: select_best(actions, map(_count_rings_gained, actions))}

    def when_stuck(self, env: Env) -> None:
        mover_loses(env)

    def is_level(self, env: Env) -> bool:
        return has_equal_pieces(env.state.game_state["board"], "O", "X")


def _count_rings_gained(action: str) -> float:
    """How much nearer to the centre the move ends than it starts."""
    rings = [max(abs(_FILES.index(action[at]) - 3.5), abs(_RANKS.index(action[at + 1]) - 3.5)) for at in (1, 3)]
    return rings[0] - rings[1]
