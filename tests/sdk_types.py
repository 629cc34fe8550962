"""Holds the requests that a binary really sends to the types of OpenAI's and Anthropic's own SDKs.

usage: PYTHONPATH=bench python tests/sdk_types.py BINARY
"""

import json
import sys
import types
import typing
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

from harness import measure, stub_server

TYPES = {
    "/v1/messages": MessageCreateParamsNonStreaming,
    "/v1/responses": ResponseCreateParamsNonStreaming,
    "/v1/chat/completions": CompletionCreateParamsNonStreaming,
}
OPENAI, CLAUDE = 'preset = "openai"', 'preset = "anthropic"'
SERVERS = [
    (OPENAI, "gpt-6.1-sol", '{ reasoning = { effort = "low" }, service_tier = "flex" }'),
    (OPENAI + '\nroute = "json_schema"', "gpt-6.1-sol", '{ text = { verbosity = "low" } }'),
    (OPENAI + '\napi = "chat"', "gpt-6.1-sol", "{}"),
    (OPENAI + '\napi = "chat"\nroute = "json_schema"', "gpt-4.1", "{}"),
    (CLAUDE, "claude-sonnet-5-5", '{ thinking = { type = "adaptive" }, output_config = { effort = "low" } }'),
    (CLAUDE + '\nroute = "auto"', "claude-sonnet-5-5", '{ thinking = { type = "adaptive" } }'),
    (CLAUDE + '\nroute = "auto"', "claude-sonnet-5-5", "{}"),
]


@cache
def fields(kind):
    return typing_extensions.get_type_hints(kind, include_extras=True)


def fault(value, kind, at="body"):
    """Where `value` is not a `kind`, or None. Unlike the SDKs, it takes no unknown key."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing_extensions.Required, typing.Annotated):
        return fault(value, inner[0], at)
    if origin in (typing.Union, types.UnionType):
        faults = [fault(value, option, at) for option in inner]
        return max(faults, key=len) if all(faults) else None
    if origin in (typing.Literal, typing_extensions.Literal):
        return None if value in inner else at
    if typing_extensions.is_typeddict(kind):
        if not isinstance(value, dict):
            return at
        required = {key for key, hint in fields(kind).items() if typing.get_origin(hint) is typing_extensions.Required}
        if odd := (value.keys() - fields(kind).keys()) | (required - value.keys()):
            return f"{at}: {sorted(odd)}"
        return first(fault(part, fields(kind)[key], f"{at}.{key}") for key, part in value.items())
    if origin in (dict, Mapping):
        return None if isinstance(value, dict) else at
    if origin:
        return first(fault(part, inner[0], f"{at}[]") for part in value) if isinstance(value, list) else at
    return None if isinstance(value, (int, float) if kind is float else kind) else at


def first(faults):
    return next(filter(None, faults), None)


def study(port, endpoint, model, params):
    table = f'model = "it/{model}"\nparams = {params}\n'
    return f"""
        patients = 1
        sessions = 2
        max_turns = 4
        [endpoints.it]\nbase_url = "http://127.0.0.1:{port}/v1"\n{endpoint}
        [patient]\n{table}
        [[counsellors]]\nmemory = "own"\nmax_tokens = 900\n{table}
        [[judges]]\n{table}
    """


def main(binary, folder):
    record = folder / "requests.jsonl"
    with stub_server(Path(__file__).parent.parent / "bench/stub.py", f"--record={record}") as port:
        for number, server in enumerate(SERVERS):
            (folder / "study.toml").write_text(study(port, *server))
            measure(binary, "run", folder / "study.toml", "--out", folder / str(number))
    requests = [json.loads(line) for line in record.read_text().splitlines()]
    for request in requests:
        body, kind = request["body"], TYPES[request["path"]]
        assert not fault(body, kind), (request["path"], fault(body, kind))
        assert fault(body | {"unknown": 1}, kind)
    counts = Counter(request["path"] for request in requests)
    assert counts.keys() == TYPES.keys()
    print(f"These requests fit the SDKs' types: {dict(counts)}")


with TemporaryDirectory() as scratch:
    main(sys.argv[1], Path(scratch))
