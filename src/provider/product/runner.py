"""Serves a user's Python function over the line protocol.

Started as `python -u -c <this source> <source of the caseload module> <script> <function>`. The first line out is
`{"files": [...]}`, or `{"error": "..."}` if the script did not load. After that, each request gets one answer.
"""

from __future__ import annotations

import sys

# `-c` puts the study's folder on the path, where a file such as queue.py would hide the standard module.
if "" in sys.path:
    sys.path.remove("")

import asyncio
import inspect
import io
import json
import os
import reprlib
import threading
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

WHAT_TO_RETURN = 'return a string, a list of strings or a dict of JSON values such as {"text": "Hello"}'


class Pipes:
    """Takes standard input and output for the protocol. Whatever else is printed goes to standard error."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self.answers = os.dup(1)
        self.lock = threading.Lock()
        os.dup2(2, 1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    def write(self, answer: dict[str, Any]) -> None:
        text = json.dumps(answer, ensure_ascii=False, allow_nan=False)
        # The trip through UTF-16 turns each lone surrogate into U+FFFD.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        unsent = (text + "\n").encode("utf-8")
        with self.lock:
            while unsent:
                sent = os.write(self.answers, unsent)
                unsent = unsent[sent:]


class Script:
    """The user's script, and the files of theirs that it uses."""

    def __init__(self, path: str) -> None:
        self.path = Path(path).resolve()
        self.folders = [self.path.parent, Path.cwd()]
        self.installed = [Path(os.__file__).resolve().parent]
        for prefix in (sys.prefix, sys.base_prefix):
            folder = Path(prefix).resolve()
            # A prefix can hold the project too, as /usr holds /usr/src/app.
            if folder not in self.path.parents:
                self.installed.append(folder)

    def load(self) -> ModuleType:
        sys.path[:0] = [str(folder) for folder in self.folders]
        name = self.path.stem
        while name in sys.modules:
            name += "_"
        module = ModuleType(name)
        module.__file__ = str(self.path)
        # Read from source, because cached bytecode can miss an edit made within the same second.
        import_source(module, self.path.read_bytes(), str(self.path))
        return module

    def owns(self, file: str) -> bool:
        path = Path(os.path.realpath(file))
        if path == self.path:
            return True
        if path.suffix != ".py" or not os.path.isfile(path):
            return False
        if "site-packages" in path.parts or "dist-packages" in path.parts:
            return False
        if any(folder in path.parents for folder in self.installed):
            return False
        return any(folder in path.parents for folder in self.folders)

    def loaded_files(self) -> list[str]:
        files = {str(self.path)}
        for module in list(sys.modules.values()):
            # Plain `getattr` would make a lazy module load.
            file = inspect.getattr_static(module, "__file__", None)
            if isinstance(file, str) and self.owns(file):
                files.add(os.path.realpath(file))
        return sorted(files)

    def place_of(self, error: BaseException) -> str:
        """The innermost line of the user's own that the error passed through, as " (bot.py, line 12)"."""
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if self.owns(frame.filename):
                return f" ({Path(frame.filename).name}, line {frame.lineno})"
        return ""


class Counsellor:
    """Calls the function, and writes what comes of each call."""

    def __init__(
        self, function: Callable[[Any], object], script: Script, pipes: Pipes, loop: asyncio.AbstractEventLoop
    ) -> None:
        self.function = function
        self.script = script
        self.pipes = pipes
        self.loop = loop
        self.logged_places: set[str] = set()
        self.log_lock = threading.Lock()

    def serve(self) -> None:
        threading.Thread(target=self.run_loop, daemon=True).start()
        for line in self.pipes.requests:
            request = json.loads(line)
            threading.Thread(target=self.call, args=(request["id"], request), daemon=True).start()

    def run_loop(self) -> None:
        asyncio.set_event_loop(self.loop)
        try:
            self.loop.run_forever()
        except SystemExit as error:
            stop(error.code)

    def call(self, call_id: str, request: dict[str, Any]) -> None:
        try:
            result = self.function(request)
        except BaseException as error:
            self.fail(call_id, error)
            return
        if inspect.isawaitable(result):
            # Waiting keeps the task alive, as the loop holds it only weakly.
            asyncio.run_coroutine_threadsafe(self.finish(call_id, result), self.loop).result()
        else:
            self.answer(call_id, result)

    async def finish(self, call_id: str, pending: Awaitable[object]) -> None:
        try:
            result = await pending
        except BaseException as error:
            self.fail(call_id, error)
            return
        self.answer(call_id, result)

    def answer(self, call_id: str, result: object) -> None:
        reply = {"text": result} if isinstance(result, (str, list)) else result
        if not isinstance(reply, dict):
            stop(f"The function returned {describe(result)}, but it must {WHAT_TO_RETURN}.")
        try:
            self.pipes.write({**reply, "id": call_id})
        except (TypeError, ValueError, RecursionError) as error:
            stop(f"The function returned {describe(result)}, which JSON cannot hold ({error}): {WHAT_TO_RETURN}.")

    def fail(self, call_id: str, error: BaseException) -> None:
        if isinstance(error, SystemExit):
            stop(error.code)
        place = self.script.place_of(error)
        with self.log_lock:
            if place not in self.logged_places:
                self.logged_places.add(place)
                log(traceback_of(error))
        self.pipes.write({"id": call_id, "error": summary_of(error) + place})


def import_source(module: ModuleType, source: str | bytes, file: str) -> None:
    sys.modules[module.__name__] = module
    code = compile(source, file, "exec", dont_inherit=True)
    exec(code, vars(module))


def missing_function(script: str, module: ModuleType, name: str) -> str:
    names = [key for key, value in vars(module).items() if callable(value) and not inspect.isclass(value)]
    found = ", ".join(sorted(names)) or "none"
    return f"{script} has no function called `{name}`. Its functions: {found}."


def describe(result: object) -> str:
    if result is None:
        return "None"
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        return "a generator"
    return f"the {type(result).__name__} {reprlib.repr(result)}"


def summary_of(error: BaseException) -> str:
    kind = type(error).__name__
    # Unlike `str(error)`, this cannot raise.
    message = str(traceback.TracebackException.from_exception(error))
    return f"{kind}: {message}" if message else kind


def traceback_of(error: BaseException) -> str:
    """The traceback without the runner's own frames."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def log(text: str) -> None:
    """Writes to the real standard error, even if the script has replaced `sys.stderr`."""
    os.write(2, (text + "\n").encode("utf-8", "backslashreplace"))


def stop(code: object) -> NoReturn:
    """Ends the process from any thread. `code` means what it does to `sys.exit`."""
    if code is None:
        os._exit(0)
    if isinstance(code, int):
        os._exit(code)
    log(str(code))
    os._exit(1)


def main() -> None:
    pipes = Pipes()
    types_source, path, name = sys.argv[1:]
    sys.argv = [path]
    import_source(ModuleType("caseload"), types_source, "<caseload>")

    # Set before the script loads, because on Python 3.9 a lock made at import belongs to the current loop.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)

    script = Script(path)
    try:
        module = script.load()
        function = getattr(module, name, None)
    except BaseException as error:
        pipes.write({"error": traceback_of(error)})
        sys.exit(1)
    if not callable(function):
        pipes.write({"error": missing_function(script.path.name, module, name)})
        sys.exit(1)

    pipes.write({"files": script.loaded_files()})
    Counsellor(function, script, pipes, loop).serve()


if __name__ == "__main__":
    main()
