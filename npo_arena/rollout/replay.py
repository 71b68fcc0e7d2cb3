"""Stored episodes, played again from their own moves. No agent is asked."""

from collections.abc import Mapping

from npo_arena.core.errors import GameError, IllegalAction
from npo_arena.core.protocols import Task
from npo_arena.core.records import Choice, Decision, Episode, Start
from npo_arena.rollout.episode import LiveEpisode, hash_decision
from npo_arena.store.events import FAILED_TRAINING, POINT, TRAINED
from npo_arena.store.log import Log
from npo_arena.store.run_store import RunStore


def replay(task: Task, episode: Episode, start: Start) -> tuple[list[Decision], Episode | None]:
    """Each decision in full, as far as the task still asks the same; and the episode as it now ends, if it does."""
    live, decisions = LiveEpisode(task, start, episode.prompts), list[Decision]()
    for turn in episode.turns:
        if live.result or live.pending.decision.observation != turn.observation:
            return decisions, None
        try:
            decision = live.pending.decision
            live.answer(turn.choice)
        except IllegalAction:
            return decisions, None
        decisions.append(decision)
    return decisions, live.result


def replay_learner_turns(task: Task, episode: Episode) -> list[tuple[Decision, Choice]]:
    decisions, _ = replay(task, episode, episode.start)
    if len(decisions) < len(episode.turns):
        raise GameError(f"{task.name} did not repeat itself on board {episode.start.board}.")
    return [(decision, turn.choice) for decision, turn in zip(decisions, episode.turns, strict=True) if turn.by_learner]


def can_start(task: Task, start: Start) -> bool:
    return (pool := task.pool(start.split)) is None or start.board in pool


def rewind_training(store: RunStore, log: Log, tasks: Mapping[str, Task], spent: int) -> None:
    """Undo a training after so many episodes. A later decision that comes again keeps its answer.

    The tasks are by `Start.game`.
    """
    has_adapter = False
    with store.connection.transaction():
        for number, start in log.starts(is_test=False).items():
            if number >= spent and (episode := log.episode(number, is_test=False)):
                log.remove(number, is_test=False)
                has_adapter = has_adapter or any(turn.choice.sampled for turn in episode.turns)
                if can_start(task := tasks[start.game], start):
                    for decision, turn in zip(replay(task, episode, start)[0], episode.turns, strict=False):
                        log.add_turn(number, hash_decision(decision), turn.choice, is_test=False)
        if has_adapter:  # A decision's hash does not tell its weights.
            log.clear_training_turns()
        log.forget(FAILED_TRAINING, spent)
        log.forget_after(spent)
        store.clear_result(log, TRAINED)
        for point in (store.log(*log.key._replace(point=point)) for point in store.points(log.key.name)):
            if any(event["spent"] > spent for event in point.events(POINT)):
                for each in (point, *store.tests_of(point)):
                    each.clear()
