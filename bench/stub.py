#!/usr/bin/env python3
"""A server on loopback that answers with filler, in the forms of three APIs.

It prints its port. Equal requests get equal answers after equal delays.
GET /stats gives the number of calls, and what the Responses and Messages APIs have billed.
"""

import argparse
import asyncio
import json
import zlib
from dataclasses import dataclass
from random import Random
from typing import BinaryIO

from filler import Json, speech, structured
from providers import Exchange, Providers, Refused


def completion(request: Json, size: int, rng: Random) -> Json:
    forced, wanted = request.get("tool_choice"), request.get("response_format")
    first, last = (str(request["messages"][at]["content"]) for at in (0, -1))
    message: Json = {"role": "assistant", "content": None}
    if forced == "required" or isinstance(forced, dict):
        tool = request["tools"][0]["function"]
        function = {"name": tool["name"], "arguments": structured(tool["parameters"], last[-200:], rng)}
        message["tool_calls"] = [{"id": f"call{rng.randrange(10**9)}", "type": "function", "function": function}]
    elif wanted:
        message["content"] = structured(wanted["json_schema"]["schema"], last[-200:], rng)
    else:
        message["content"] = speech(request["model"], first, rng)
    read, written = size // 4, len(str(message)) // 4
    return {
        "id": "filler",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "finish_reason": "stop" if message["content"] else "tool_calls", "message": message}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


@dataclass
class Server:
    latency_s: float
    record: BinaryIO | None
    providers: Providers
    calls: int = 0

    async def answer(self, path: bytes, body: bytes) -> Json:
        request, rng = json.loads(body), Random(zlib.crc32(body))
        self.calls += 1
        if self.record:
            self.record.write(b'{"path": "%s", "body": %s}\n' % (path, body))
            self.record.flush()
        if path == b"/v1/responses":
            exchange = self.providers.responses(request, rng)
        elif path == b"/v1/messages":
            exchange = self.providers.messages(request, rng)
        else:
            exchange = Exchange(completion(request, len(body), rng), [])
        await asyncio.sleep(self.latency_s * (0.5 + rng.random()))
        self.providers.cache.update(exchange.entries)
        return exchange.reply

    async def route(self, path: bytes, body: bytes) -> tuple[bytes, Json]:
        if path == b"/stats":
            bills = {"bill": self.providers.bill, "bill_without_a_cache": self.providers.bill_without_a_cache}
            return b"200 OK", {"calls": self.calls, **bills, **self.providers.totals}
        if path not in (b"/v1/chat/completions", b"/v1/responses", b"/v1/messages"):
            return b"404 Not Found", {"error": {"message": "unknown path"}}
        try:
            return b"200 OK", await self.answer(path, body)
        except Refused as refusal:
            return b"400 Bad Request", {"error": {"type": "invalid_request_error", "message": str(refusal)}}

    async def serve(self, incoming: asyncio.StreamReader, outgoing: asyncio.StreamWriter) -> None:
        try:
            while request_line := await incoming.readline():
                length = 0
                while header := (await incoming.readline()).strip().lower():
                    if header.startswith(b"content-length:"):
                        length = int(header.partition(b":")[2])
                status, answer = await self.route(request_line.split()[1], await incoming.readexactly(length))
                payload = json.dumps(answer).encode()
                head = b"HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                outgoing.write(head % (status, len(payload)) + payload)
        except (ConnectionError, asyncio.IncompleteReadError):
            pass  # A client that is stopped hangs up in mid-call.
        finally:
            outgoing.close()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency-ms", type=float, default=0, help="a call takes from half to 1.5 times this")
    parser.add_argument("--record", type=argparse.FileType("wb"), metavar="FILE", help="keep each request here")
    parser.add_argument("--seed", type=int, default=0, help="for which sessions go badly")
    options = parser.parse_args()
    server = Server(options.latency_ms / 1000, options.record, Providers(options.seed))
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, backlog=1024)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
