"""How full a study keeps a chat server that takes 64 requests at a time, and the same study on the local engine."""

import argparse
import asyncio
import json
import multiprocessing
import re
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import npo_arena as arena
from npo_arena.core.records import TeacherReply

_LIMIT = 64  # An agent's default.
_GAMES = ["TicTacToe", "Nim", "ConnectFour", "SimpleTak", "Minesweeper", "Set", "FrozenLake", "Mastermind"]
_STUDY = {"methods": ["npo", "gepa"], "think": 0, "progress": False, "report": False}


def serve(listener: socket.socket, delay: float, counts: Any) -> None:
    """`counts` holds the requests so far, those in flight, and the most that ever were."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while head := await reader.readline():
            head += await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head.lower())
            request = await reader.readexactly(int(length[1])) if length else b"{}"
            counts[:] = counts[0] + 1, counts[1] + 1, max(counts[2], counts[1] + 1)
            await asyncio.sleep(delay)
            counts[1] -= 1
            message = {"content": write_reply(json.loads(request))}
            reply = {"data": [], "choices": [{"finish_reason": "stop", "message": message}]}
            body = json.dumps(reply | {"usage": {"prompt_tokens": len(request) // 4, "completion_tokens": 10}}).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
            )

    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener)).serve_forever()

    asyncio.run(forever())


def write_reply(request: dict[str, Any]) -> str:
    """A legal move by the request's seed; else a new prompt, which also serves where there is no schema."""
    if "response_format" in request:
        legal = request["response_format"]["json_schema"]["schema"]["properties"]["action"]["enum"]
        return json.dumps({"action": legal[request.get("seed", 0) % len(legal)]})
    listed = re.search(r"Legal moves: (\[.*?\])", str(request))
    return f"```Play well, in way {len(str(request))}.``` {listed[1] if listed else ''}"


@contextmanager
def run_server(delay: float) -> Iterator[tuple[str, Any]]:
    counts = multiprocessing.Array("q", 3, lock=False)
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        multiprocessing.Process(target=serve, args=(listener, delay, counts), daemon=True).start()
        yield f"openai:m@http://127.0.0.1:{listener.getsockname()[1]}/v1", counts


class CountingTeacher:
    """Answers at once, so that the local study times only play."""

    identity = {"teacher": "counting"}  # noqa: RUF012

    def fits(self, request: str) -> bool:
        return True

    def reply(self, request: str, seed: int) -> TeacherReply:
        return TeacherReply(f"```Play well, in way {seed % 1000}.```", "complete")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["bench", "study", "local"])
    parser.add_argument("--budget", type=int, default=408)
    parser.add_argument("--boards", type=int, default=200)
    parser.add_argument("--games", nargs="+", default=_GAMES)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    options = parser.parse_args()
    sizes, delay = {"budget": options.budget, "boards": options.boards}, 0.2 if options.kind == "bench" else 0.4
    with run_server(delay) as (served, counts), tempfile.TemporaryDirectory() as folder:
        agent = arena.load_agent(f"hf:{options.model}" if options.kind == "local" else served, think=0)
        arena.bench("TicTacToe", "random", boards=1, baselines=False, out=f"{folder}/warm", progress=False)
        began, counts[0] = time.perf_counter(), 0
        if options.kind == "bench":
            arena.bench("TicTacToe", agent, boards=1000, opponent="random", baselines=False, out=folder, progress=False)
        else:
            teacher = CountingTeacher() if options.kind == "local" else served
            arena.train(options.games, agent=agent, teacher=teacher, out=folder, **sizes, **_STUDY)
        seconds = time.perf_counter() - began
        episodes = list(arena.episodes(folder))
    print(f"{len(episodes)} episodes and {sum(len(each['actions']) for each in episodes)} moves in {seconds:.1f} s")
    if options.kind != "local":
        mean = counts[0] * delay / seconds
        print(f"{counts[0]} requests: {mean:.1f} of {_LIMIT} in flight on average, and at most {counts[2]}")


if __name__ == "__main__":
    main()
