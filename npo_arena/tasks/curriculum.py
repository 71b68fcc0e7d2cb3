"""What one training plays: a task, or in a joint training several games in turn."""

from collections.abc import Mapping
from dataclasses import replace

from npo_arena.core.records import Episode, Split, Start
from npo_arena.tasks.boards import TrainingBoards


class Curriculum:
    """The boards of a training. Its streams are by `Start.game`, which is empty unless the training is joint."""

    def __init__(self, streams: Mapping[str, TrainingBoards]) -> None:
        self._streams, self.tasks = streams, {game: stream.task for game, stream in streams.items()}
        self.seats = max(task.seats for task in self.tasks.values())
        self.score_range = self.tasks[""].score_range if "" in streams else (0.0, 1.0)
        self.has_questions = any(task.pool("train") is not None for task in self.tasks.values())

    def starts(self, split: Split, places: range) -> list[Start]:
        """Each game gets one board in turn. A game with fewer seats plays it again, so all have as many episodes."""
        games, starts = list(self._streams), []
        for number, turn in (divmod(place, self.seats) for place in places):
            board, game = number // len(games), games[number % len(games)]
            again, seat = divmod(turn, seats := self.tasks[game].seats)
            (start,) = self._streams[game].starts(split, range(place := board * seats + seat, place + 1))
            starts.append(replace(start, sample=start.sample + again, game=game))
        return starts

    def is_tested(self, start: Start) -> bool:
        return self._streams[start.game].is_tested(start.board)

    def fingerprint(self, start: Start) -> str:
        return self._streams[start.game].fingerprint(start.board)

    def rescale(self, episode: Episode) -> Episode:
        """In a joint training, each game's worst score becomes 0 and its best 1."""
        if not episode.start.game:
            return episode
        worst, best = self.tasks[episode.start.game].score_range
        scores = tuple(None if each is None else (each - worst) / (best - worst) for each in episode.outcome.scores)
        outcome = replace(episode.outcome, score=(episode.score - worst) / (best - worst), scores=scores)
        return replace(episode, outcome=outcome)
