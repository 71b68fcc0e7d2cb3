"""Spare TextArena the writing of messages that nobody reads, which is up to three quarters of the cost of a move."""

from typing import Any

# In the engines of the built-in games of perfect information, methods of these names only make text.
_WRITERS = (
    *("_add_board_observation", "_agument_observations", "_augment_observations", "_get_grid_string_with_indices"),
    *("_observe", "_observe_current_state", "_observe_state", "_observer_current_state"),
    *("_render_board", "_render_piles", "_show_current_state"),
)


def mute(env: Any) -> None:
    """It changes only this raw game, and not TextArena's class."""
    vars(env).update({name: _write_nothing for name in _WRITERS if hasattr(env, name)})
    env.state.add_observation = _write_nothing


def unmute(env: Any) -> None:
    for attributes in (vars(env), vars(env.state)):
        for name in [name for name, value in attributes.items() if value is _write_nothing]:
            del attributes[name]


def _write_nothing(*values: object, **settings: object) -> str:
    return ""
