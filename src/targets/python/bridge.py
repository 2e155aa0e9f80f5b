"""Runs a Timbal runnable or a plain function for validia, and validates nothing.

src/lib/process/pool-worker.ts describes its lines. The build embeds it as text.
"""

import gc
import os
import sys

# Imports make many objects and little garbage, so collecting waits until they are done.
gc.disable()

# `python -c` puts the working folder first, where a user's json.py would shadow ours.
if sys.path and sys.path[0] == "":
    del sys.path[0]

import asyncio
import dataclasses
import datetime
import enum
import functools
import importlib.util
import inspect
import json
import math
import time
import traceback
from collections.abc import Mapping
from pathlib import Path

# The pipes become ours alone: the agent reads nothing, and what it prints goes to stderr.
jobs = os.fdopen(os.dup(0), "rb")
answers = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)


def send(message):
    answers.write(encode(message).encode() + b"\n")
    answers.flush()


def is_a(kind, module, name):
    """issubclass, for a library that is loaded only if the agent uses it."""
    return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))


SCALARS = {str, int, bool, type(None)}
# One run's Messages by id, as each stands in several spans.
converted = {}


@functools.lru_cache(maxsize=None)
def reader(kind):
    """For a class: the tag that its values get, and how to turn one into something simpler."""
    if issubclass(kind, enum.Enum):
        return None, lambda value: value.value
    if is_a(kind, "timbal.types.message", "Message"):
        return "message", lambda m: {
            "role": m.role,
            "content": m.content,
            "stop_reason": m.stop_reason,
            "text": m.collect_text(),
        }
    if is_a(kind, "timbal.core.runnable", "Runnable"):
        return None, lambda value: {"name": value.name, "description": value.description}
    if is_a(kind, "pydantic.root_model", "RootModel"):
        return "model", lambda value: value.root
    if is_a(kind, "pydantic.main", "BaseModel"):
        return "model", lambda value: {**vars(value), **(getattr(value, "__pydantic_extra__", None) or {})}
    if dataclasses.is_dataclass(kind):
        return "model", lambda value: {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    builtins = (Mapping, dict), ((list, tuple, set, frozenset), list), (float, float), (int, int), (str, "".join)
    for bases, simple in builtins:
        if issubclass(kind, bases):
            return None, simple
    # Dates, NumPy's numbers and arrays, and Timbal's slotted records.
    return None, next(
        (getattr(kind, name) for name in ("isoformat", "tolist", "model_dump") if hasattr(kind, name)), str
    )


def plain(value, types, path, depth=0):
    """A value as JSON data. `types` gains, by dotted path, what JSON cannot say of it."""
    kind = type(value)
    if kind in SCALARS:
        return value
    if depth > 150:
        raise ValueError("its result nests too deeply, or holds itself")
    if kind is dict:
        return {
            str(key): item if type(item) in SCALARS else plain(item, types, f"{path}.{key}", depth + 1)
            for key, item in value.items()
        }
    if kind is list:
        return [plain(item, types, f"{path}.{at}", depth + 1) for at, item in enumerate(value)]
    if kind is float:
        if not math.isfinite(value) or value.is_integer():
            types[path] = "float"
        return value if math.isfinite(value) else str(value)
    tag, simplify = reader(kind)
    if tag:
        types[path] = tag
    if tag != "message":
        return plain(simplify(value), types, path, depth + 1)
    if id(value) not in converted:
        converted[id(value)] = value, plain(simplify(value), {}, path, depth + 1)
    return converted[id(value)][1]


def describe(error):
    """An error, and the nearest place in the user's code."""
    libraries = ("<", os.path.dirname(os.__file__))
    frames = traceback.extract_tb(error.__traceback__)
    frames = [f for f in frames if not f.filename.startswith(libraries) and "site-packages" not in f.filename]
    place = f" ({os.path.basename(frames[-1].filename)}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def load(file, name):
    # A file in a package is imported by its full name, so that its relative imports work.
    root, parts = file.parent, [file.stem]
    while (root / "__init__.py").exists() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    sys.path[:0] = [str(file.parent), str(root)]
    sys.path.append(os.getcwd())
    spec = importlib.util.spec_from_file_location(".".join(parts), file)
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    # A dotted name reaches a method, as in bot.reply.
    found = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
    if found is not None and not callable(found):
        raise TypeError(f"{name} cannot be called; name a function, or a method as {name}.METHOD")
    if found is None:
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == spec.name or is_a(type(value), "timbal.core.runnable", "Runnable")
        ]
        raise LookupError(f"it has no function or runnable named {name!r}; it has: {', '.join(own) or 'none'}")
    return found


@functools.lru_cache(maxsize=None)
def defaults_of(params_model):
    """A handler's default arguments, less those made anew for each call."""
    fields = params_model.model_fields.items()
    return {name: field.default for name, field in fields if not field.is_required() and not field.default_factory}


def span_record(span):
    given, types, metadata = span.input, {}, span.metadata
    if metadata.get("type") == "Tool" and span.runnable is not None and isinstance(given, dict):
        # What the tool's own default_params supply is often a key, and is not stored.
        supplied = {**given, **span.runnable.default_params}
        left_out = {key: value for key, value in defaults_of(span.runnable.params_model).items() if key not in supplied}
        if left_out:
            metadata = {**metadata, "defaults": plain(left_out, types, "input")}
    # A model call's `messages` is the agent's live memory, which has grown since. The dump was taken at the call.
    if span.metadata.get("type") == "LLM" and "messages" in (getattr(span, "_input_dump", None) or {}):
        given = {**given, "messages": given["messages"][: len(span._input_dump["messages"])]}
    return {
        **{key: getattr(span, key) for key in ("path", "call_id", "parent_call_id", "t0", "t1", "usage")},
        **plain({"status": span.status, "error": span.error, "metadata": metadata, "memory": span.memory}, {}, ""),
        "input": plain(given, types, "input"),
        "output": plain(span.output, types, "output"),
        "types": types,
    }


async def run_timbal(runnable, job):
    from timbal.state import RunContext, set_run_context

    params = job.get("params")
    if params is None and is_a(type(runnable), "timbal.core.agent", "Agent"):
        params = {"prompt": job["input"]} if isinstance(job["input"], str) else {"messages": job["input"]}
        if job["context"].get("prompt"):
            params["system_prompt"] = job["context"]["prompt"]
    elif params is None:
        params = dict(zip(runnable.params_model.model_fields, [job["input"]]))
    # A fresh context carries no memory over, and without a provider it uploads nothing.
    context = RunContext(tracing_provider=None)
    set_run_context(context)
    await runnable(**params).collect()
    return {"spans": [span_record(span) for span in context._trace.as_records()]}


async def gather(pieces):
    return [piece async for piece in pieces]


def run_function(function, parameters, job):
    params = job.get("params")
    args, kwargs = ([job["input"]], {}) if params is None else ([], dict(params))
    if "context" in parameters:
        kwargs.setdefault("context", job["context"])
    elif args and sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters.values()) == 2:
        args.append(job["context"])
    # A plain function is called outside the loop, as it may start one of its own.
    value = function(*args, **kwargs)
    if inspect.isawaitable(value):
        value = loop.run_until_complete(value)
    if inspect.isgenerator(value) or inspect.isasyncgen(value):
        pieces = list(value) if inspect.isgenerator(value) else loop.run_until_complete(gather(value))
        kind = next((kind for kind in (str, bytes) if all(isinstance(piece, kind) for piece in pieces)), None)
        value = kind().join(pieces) if kind else pieces
    if isinstance(value, Exception):
        raise value
    if isinstance(value, (bytes, bytearray)):
        value = value.decode()
    # Such an object would be graded as "<Reply object at 0x...>", which says nothing wrong.
    if value is not None and reader(type(value))[1] is str and type(value).__str__ is object.__str__:
        raise TypeError(f"it returned a {type(value).__name__} object; return its text, or a dict")
    types = {}
    return {"returned": plain(value, types, "output"), "types": types}


def quieten():
    """Left alone, Timbal logs every event, which would bury an agent's last words. Its own runner does the same."""
    import structlog
    from timbal.logs import setup_logging

    if not structlog.is_configured():
        os.environ["TIMBAL_LOG_LEVEL"] = "WARNING"
        setup_logging()


def main():
    # Whatever the interpreter printed as it started may lack a line end.
    answers.write(b"\n")
    file, name = sys.argv[1:]
    sys.argv = [file]
    try:
        target = load(Path(file), name)
        is_timbal = is_a(type(target), "timbal.core.runnable", "Runnable")
        if is_timbal:
            quieten()
        parameters = None if is_timbal else inspect.signature(target).parameters
    except Exception as error:
        cure = ""
        if isinstance(error, ModuleNotFoundError):
            package = "timbal" if error.name == "timbal" else "PACKAGE"
            cure = f"; install it with `{sys.executable} -m pip install {package}`, or activate a virtualenv that has it"
        return send({"error": describe(error) + cure})
    # What was imported lives to the end, so the collector need not walk it again.
    gc.freeze()
    gc.enable()
    send({"ready": True})
    for line in jobs:
        batch, received = json.loads(line), time.perf_counter()
        if not batch:
            return
        for job in batch:
            started = time.perf_counter()
            if job is not batch[0] and started - received > 0.005:
                send({"skip": True})
                break
            converted.clear()
            try:
                value = (
                    loop.run_until_complete(run_timbal(target, job))
                    if is_timbal
                    else run_function(target, parameters, job)
                )
                send({"value": value, "ms": round((time.perf_counter() - started) * 1000, 3)})
            except Exception as error:
                send({"error": "raised " + describe(error)})


main()
