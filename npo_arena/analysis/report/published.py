"""What "Naive Prompt Optimization" (Chang and Chen) reports, for the games where it is known."""

_GAMES = "Published, for Qwen3-8B with GPT-5.5 as teacher"
_LITTLE = f"{_GAMES}: all three methods gain little, or lose."
_PEAK = "Published, second-hand, for Qwen3-8B with GPT-5.5 as teacher: peak validation score"

PUBLISHED = {
    "2048": f"{_GAMES}: GRPO +6.9, GEPA +0.90, NPO +0.22. The unit is not stated, so they are not on this scale.",
    "Chess": _LITTLE,
    "ConnectFour": _LITTLE,
    "Crusade": _LITTLE,
    "ifbench": f"{_PEAK} 0.88 for NPO and 0.78 for GEPA. The scores here are on held-out test rows.",
    "hotpotqa": f"{_PEAK} 0.68 for NPO and 0.60 for GEPA. The scores here are on held-out test rows.",
}
