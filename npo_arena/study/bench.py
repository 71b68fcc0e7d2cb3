from collections.abc import Sequence
from typing import Any

from npo_arena.agents.loading import Name, Player
from npo_arena.agents.search import refuse_unsuited
from npo_arena.analysis.results import Results, results
from npo_arena.core.errors import UsageError
from npo_arena.core.protocols import Agent
from npo_arena.experiment.match import Match
from npo_arena.study import setup
from npo_arena.study.progress import stage
from npo_arena.study.settings import Settings, given
from npo_arena.tasks.game import NEUTRAL_PROMPT, GameTask


def bench(
    games: setup.Games,
    agents: Player | Sequence[Player],
    *,
    opponent: Player = "random",
    out: Name | None = None,
    progress: bool = True,
    **options: Any,
) -> Results:
    """Play each agent on the same test boards against one opponent. Gains are over the first agent."""
    settings = Settings.parse(given(options), "bench")
    found = setup.find_games(games)
    if not setup.listed(agents):
        raise UsageError("Name at least one agent, such as random or hf:NAME.")
    *players, rival = setup.find_agents([*setup.listed(agents), opponent], settings)
    refuse_unsuited(found, [*players, rival])
    # The opponent does not follow `prompt`, so runs that compare prompts face the same opponent.
    rival_prompt = setup.own_prompt(rival, settings.opponent_prompt or NEUTRAL_PROMPT)
    tasks = [GameTask(game, rival_prompt) for game in found]
    named = _named(players)
    identity = {
        "agents": {name: agent.identity for name, agent in named.items()},
        "opponent": rival.identity,
        "opponent_prompt": rival_prompt,
        **settings.model_dump(include={"prompt", "boards", "seed"}),
    }
    with setup.opened("bench", tasks, list(named), identity, out) as store:
        for task in tasks:
            for name, agent in named.items():
                match = Match(task, rival, store.log(task.name, name), settings.seed)
                prompts = task.prompts_from(setup.own_prompt(agent, settings.prompt))
                with stage(f"{task.name}, {name}", settings.boards * task.seats, progress) as advance:
                    match.test(agent, prompts, settings.boards, advance)
        return results(store)


def _named(agents: Sequence[Agent]) -> dict[str, Agent]:
    named: dict[str, Agent] = {}
    for agent in agents:
        name, copy = agent.name, 1
        while name in named:
            copy += 1
            name = f"{agent.name} #{copy}"
        named[name] = agent
    return named
