"""A chat API that plays legal moves and bills each request alike."""

import json
from pathlib import Path

from support.endpoint import completion

EACH = (11 * 1000 + 7 * 2000) / 1e6  # The stand-in's tokens for any request, at the prices below.
PRICES = "input_price = 1000\noutput_price = 2000\n"


def answer(_, body):
    if body is None:
        return 404, {}
    if form := body.get("response_format"):
        legal = form["json_schema"]["schema"]["properties"]["action"]["enum"]
        return completion(json.dumps({"action": legal[body.get("seed", 0) % len(legal)]}))
    return completion("```\nPlay well.\n```")


def write_agent(url, settings=PRICES, name="m"):
    Path(f"{name}.toml").write_text(f'model = "openai:m@{url}"\nconcurrency = 4\n{settings}')
    return f"{name}.toml"
