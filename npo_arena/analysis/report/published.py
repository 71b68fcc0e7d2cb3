"""What "Naive Prompt Optimization" (Chang and Chen) reports, for the games where it is known."""

from npo_arena.store.manifest import Manifest

_GAMES = "Published, for Qwen3-8B with GPT-5.5 as teacher"
_LITTLE = f"{_GAMES}: all three methods gain little, or lose."
_PEAK = "Published, second-hand, for Qwen3-8B with GPT-5.5 as teacher: peak validation score"

_PUBLISHED = {
    "2048": f"{_GAMES}: GRPO +6.9, GEPA +0.90, NPO +0.22. The unit is not stated, so they are not on this scale.",
    "Chess": _LITTLE,
    "ConnectFour": _LITTLE,
    "Crusade": _LITTLE,
    "ifbench": f"{_PEAK} 0.88 for NPO and 0.78 for GEPA. The scores here are on held-out test rows.",
    "hotpotqa": f"{_PEAK} 0.68 for NPO and 0.60 for GEPA. The scores here are on held-out test rows.",
}


def find_published(manifest: Manifest) -> dict[str, str]:
    """By game, for a training with the paper's student or its pairing, which the paper's presets set."""
    student = str((manifest.student or {}).get("model", "")).lower()
    follows_paper = "qwen3-8b" in student or manifest.pairing == "rollout"
    return {game: _PUBLISHED[game] for game in manifest.games if follows_paper and game in _PUBLISHED}
