#!/usr/bin/env python3
"""caseload's pattern of calls, written for Inspect AI. Needs `pip install inspect-ai openai`.

Each turn is a reply, a forced move and the patient's words, and each reply is then judged. There are no calls for
memory or scenarios, so compare the cost of a call and not of a run.
"""

import argparse
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import inspect_ai
from inspect_ai import model as chat
from inspect_ai.dataset import Sample
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolFunction, ToolInfo, ToolParams

MOVE_TOOL = ToolInfo(
    name="commit_move",
    description="Choose what to do next.",
    parameters=ToolParams.model_validate(
        {
            "properties": {
                "reasoning": {"type": "string", "description": "The reason."},
                "move": {"type": "string", "description": "The move.", "enum": [f"m{n}" for n in range(39)]},
            },
            "required": ["reasoning", "move"],
        }
    ),
)


def instructions(characters: int) -> chat.ChatMessageSystem:
    return chat.ChatMessageSystem(content="padding " * (characters // 8))


@dataclass
class Cast:
    patient: chat.Model
    counsellor: chat.Model
    judge: chat.Model

    async def converse(self, opening: str, turns: int) -> list[str]:
        """Gives what was said, starting with the patient."""
        said = [opening]
        inner: list[chat.ChatMessage] = [instructions(8000), chat.ChatMessageAssistant(content=opening)]
        heard: list[chat.ChatMessage] = [instructions(1400)]
        for _ in range(turns):
            heard.append(chat.ChatMessageUser(content=said[-1]))
            heard.append((await self.counsellor.generate(heard)).message)
            inner.append(chat.ChatMessageUser(content=heard[-1].text))
            moved = await self.patient.generate(inner, tools=[MOVE_TOOL], tool_choice=ToolFunction(MOVE_TOOL.name))
            inner.append(moved.message)
            inner.extend(chat.ChatMessageTool(content="ok", tool_call_id=c.id) for c in moved.message.tool_calls or [])
            inner.append((await self.patient.generate(inner)).message)
            said += [heard[-1].text, inner[-1].text]
        return said

    async def rate(self, said: list[str]) -> None:
        for reply in range(1, len(said), 2):
            await self.judge.generate([instructions(8000), chat.ChatMessageUser(content="\n".join(said[: reply + 1]))])


@solver
def counselling(cast: Cast, sessions: int, turns: int) -> Solver:
    async def play(state: TaskState, generate: Generate) -> TaskState:
        for session in range(sessions):
            await cast.rate(await cast.converse(f"{state.input_text}, session {session}", turns))
        return state

    return play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("port", "patients", "sessions", "turns", "concurrency"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()
    config, url = chat.GenerateConfig(max_connections=options.concurrency), f"http://127.0.0.1:{options.port}/v1"
    names = ("patient", "counsellor-20", "judge")
    cast = Cast(*(chat.get_model(f"openai-api/bench/{n}", config=config, base_url=url, api_key="none") for n in names))
    patients = [Sample(f"Patient {number}") for number in range(options.patients)]
    task = inspect_ai.Task(patients, solver=counselling(cast, options.sessions, options.turns), model=cast.counsellor)
    with TemporaryDirectory() as folder:
        for log in inspect_ai.eval(task, max_samples=options.concurrency, log_dir=folder, display="none"):
            if log.status != "success":
                raise SystemExit(f"Inspect AI failed: {log.error}")


if __name__ == "__main__":
    main()
