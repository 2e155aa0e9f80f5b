"""Teaches validia's bridge.py to run Timbal's runnables. It runs inside that file, and uses its names."""


def is_runnable(kind):
    return is_a(kind, "timbal.core.runnable", "Runnable")


def is_agent(target):
    return is_a(type(target), "timbal.core.agent", "Agent")


def timbal_reader(kind):
    if is_a(kind, "timbal.types.message", "Message"):
        return "message", lambda m: {
            "role": m.role,
            "content": m.content,
            "stop_reason": m.stop_reason,
            "text": m.collect_text(),
        }
    if is_runnable(kind):
        return None, lambda value: {"name": value.name, "description": value.description}
    return None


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
    if params is None and is_agent(runnable):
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


def quieten():
    """Left alone, Timbal logs every event, which would bury an agent's last words. Its own runner does the same."""
    import structlog
    from timbal.logs import setup_logging

    if not structlog.is_configured():
        os.environ["TIMBAL_LOG_LEVEL"] = "WARNING"
        setup_logging()


def timbal_runner(target):
    quieten()
    return lambda job: loop.run_until_complete(run_timbal(target, job)), is_agent(target)


READERS.append(timbal_reader)
RUNNERS.append((is_runnable, timbal_runner))
PACKAGES.append("timbal")
