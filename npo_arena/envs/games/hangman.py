import random
from collections.abc import Iterable
from string import ascii_uppercase

from npo_arena.envs.bridge import Env
from npo_arena.envs.parts.word_lists import WordGame
from npo_arena.envs.parts.written_moves import letters

_TRIES = 6


class Hangman(WordGame):
    """Find a word letter by letter. The score is the share of its letters uncovered.

    - It needs NLTK's word lists and never downloads them: run `python -m nltk.downloader words` once.
    - A wrong word costs a try. In TextArena it is free, so a game may never end.
    - A word of the wrong length, or one that was already tried, is illegal.
    - The secret is never a name, a single letter or a word with a hyphen, and a seed gives another than in TextArena.
    """

    name = "Hangman"
    engine = "Hangman:HangmanEnv"

    @property
    def most_moves(self) -> int:
        return len(ascii_uppercase) + _TRIES - 1

    def rules(self) -> str:
        return (
            f"Hangman. Find a secret English word, which {'may be rare' if self.hardcore else 'is a common one'}. "
            "Each turn, guess a letter, which is uncovered wherever it occurs, or a whole word of the right length. "
            "You may not repeat a guess. A wrong letter or word costs a try, and the game ends when you have none "
            "left. Finding the word scores 1; otherwise you score the share of its places that you uncovered.\n"
            "Write your move as [letter] or [word]."
        )

    def position(self, env: Env, player: int) -> str:
        game = env.state.game_state
        board = game["current_board"]
        lines = [
            f"Word ({len(board)} letters): {' '.join(board)}",
            f"Wrong letters: {' '.join(sorted(game['guessed_letters'].difference(board))) or 'none'}",
            f"Wrong words: {' '.join(env.wrong_words) or 'none'}",
            f"Tries left: {game['tries_left']}",
        ]
        if env.state.done:
            lines.append(f"The word was {game['target_word'].upper()}.")
        return "\n".join(lines)

    def moves(self, env: Env) -> Iterable[str]:
        guessed = env.state.game_state["guessed_letters"]
        return (f"[{letter}]" for letter in ascii_uppercase if letter not in guessed)

    def refusal(self, env: Env, action: str) -> str | None:
        game, guess = env.state.game_state, letters(action).upper()
        if len(guess) not in (1, length := len(game["current_board"])):
            return f"Write one letter from A to Z, or a word of {length} such letters."
        if guess in game["guessed_letters"] or guess in env.wrong_words:
            return f"You have already guessed {guess}."
        return None

    def begin(self, env: Env, seed: int) -> None:
        super().begin(env, seed)
        env.wrong_words = []

    def step(self, env: Env, action: str) -> None:
        game, guess = env.state.game_state, letters(action).upper()
        if len(guess) > 1 and guess != game["target_word"].upper():
            env.wrong_words.append(guess)
            game["tries_left"] -= 1
        env.step(f"[{guess}]")

    def redraw_secrets(self, env: Env, player: int, draws: random.Random) -> None:
        if env.state.done:
            return
        game = env.state.game_state
        board, guessed = game["current_board"], game["guessed_letters"]

        def fits(word: str) -> bool:
            return word not in env.wrong_words and [each if each in guessed else "_" for each in word] == board

        secret = draws.choice([word for word in self.secrets() if len(word) == len(board) and fits(word.upper())])
        game["target_word"], game["target_letters"] = secret, list(secret.upper())

    def metrics(self, env: Env) -> dict[str, float]:
        game = env.state.game_state
        return {"solved": float("_" not in game["current_board"]), "wrong_guesses": float(_TRIES - game["tries_left"])}
