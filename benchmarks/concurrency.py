"""The share of the ideal rate that 64 episodes reach against a chat server that takes 200 ms a request."""

import asyncio
import json
import multiprocessing
import re
import socket
import tempfile
import time

import npo_arena as arena

_SECONDS, _LIVE = 0.2, 64


def serve(listener: socket.socket) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while head := await reader.readline():
            head += await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head.lower())
            first = re.search(rb'"enum": ?\[("[^"]*")', await reader.readexactly(int(length[1])) if length else b"")
            await asyncio.sleep(_SECONDS)
            message = {"content": f'{{"action": {first[1].decode()}}}' if first else "Yes"}
            body = json.dumps({"data": [], "choices": [{"finish_reason": "stop", "message": message}]}).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
            )

    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener)).serve_forever()

    asyncio.run(forever())


def main() -> None:
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener, tempfile.TemporaryDirectory() as folder:
        multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
        agent = arena.load_agent(f"openai:m@http://127.0.0.1:{listener.getsockname()[1]}/v1", think=0)
        arena.bench("TicTacToe", "random", boards=1, out=f"{folder}/warm", progress=False)
        began = time.perf_counter()
        arena.bench("TicTacToe", agent, boards=1000, out=folder, progress=False)
        seconds = time.perf_counter() - began
        turns = (turn for episode in arena.episodes(folder, turns=True) for turn in episode["turns"])
        requests = sum(turn["by_learner"] and turn["probability"] is None for turn in turns)
    print(f"{requests} requests in {seconds:.1f} s: {requests * _SECONDS / _LIVE / seconds:.0%} of the ideal rate")


if __name__ == "__main__":
    main()
