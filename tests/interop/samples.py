"""A sound message of each kind, with every member that its revision has."""

from typing import NamedTuple


class Sample(NamedTuple):
    sender: str
    method: str
    params: dict
    # A notification has none.
    result: dict | None = None


NOVEMBER_2024 = "2024-11-05"
MARCH_2025 = "2025-03-26"
JUNE_2025 = "2025-06-18"
NOVEMBER_2025 = "2025-11-25"
JULY_2026 = "2026-07-28"
RESERVED = "io.modelcontextprotocol/"

TIME = "2026-01-02T03:04:05Z"
ICONS = [{"src": "https://tides.test/a.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}]
NAMED = {"name": "tide", "title": "Tide", "description": "The tide.", "icons": ICONS}
ANNOTATIONS = {"audience": ["user"], "priority": 0.5, "lastModified": TIME}
PARTY = {**NAMED, "version": "1", "websiteUrl": "https://tides.test"}
RESOURCE = {**NAMED, "uri": "tide://a", "mimeType": "text/plain", "size": 4, "annotations": ANNOTATIONS}
TEXT = {"type": "text", "text": "high", "annotations": ANNOTATIONS, "_meta": {}}
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
CONTENTS = [
    {"uri": "tide://a", "mimeType": "text/plain", "text": "high"},
    {"uri": "tide://b", "blob": "AAAA"},
]
SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
HINTS = {"title": "Tide", "readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}
TOOL = {**NAMED, "inputSchema": SCHEMA, "outputSchema": SCHEMA, "annotations": HINTS, "_meta": {}}
TASK = {
    "taskId": "t",
    "status": "working",
    "createdAt": TIME,
    "lastUpdatedAt": TIME,
    "ttl": 9,
    "pollInterval": 1,
}
ROOTS = {"roots": [{"uri": "file:///tides", "name": "tides"}]}

SERVER_CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "logging": {},
    "completions": {},
    "experimental": {"tides": {}},
    "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
}
CLIENT_CAPABILITIES = {
    "roots": {"listChanged": True},
    "sampling": {"tools": {}, "context": {}},
    "elicitation": {"form": {}, "url": {}},
    "tasks": {"requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}}},
}


def samples(revision):
    """The first one opens the session."""
    if revision == JULY_2026:
        return [modern(sample) for sample in [*modern_samples(), *common_samples(revision)]]
    return [*legacy_samples(revision), *common_samples(revision), *input_samples(revision)]


def only(revision, first, *values):
    """The values, if the revision is `first` or a later one."""
    return list(values) if revision >= first else []


def common_samples(revision):
    blocks = [
        TEXT,
        IMAGE,
        *({"type": "resource", "resource": contents} for contents in CONTENTS),
        *only(revision, MARCH_2025, {**IMAGE, "type": "audio"}),
        *only(revision, JUNE_2025, {**RESOURCE, "type": "resource_link"}),
    ]
    prompt = {**NAMED, "arguments": [{"name": "port", "description": "A port.", "required": True}]}
    tool = {**TOOL, "execution": {"taskSupport": "optional"}}
    template = {**NAMED, "uriTemplate": "tide://{port}", "mimeType": "text/plain"}
    call = {"name": "wind", "arguments": {"port": "a"}}
    completion = {
        "ref": {"type": "ref/prompt", "name": "tide"},
        "argument": {"name": "port", "value": "G"},
        "context": {"arguments": {"day": "1"}},
    }
    completed = {"completion": {"values": ["Gullhaven"], "total": 1, "hasMore": False}}
    return [
        Sample("client", "tools/list", {"cursor": "a"}, {"tools": [tool], "nextCursor": "b", "_meta": {}}),
        Sample("client", "tools/call", call, {"content": blocks, "structuredContent": {}, "isError": False}),
        Sample("client", "prompts/list", {}, {"prompts": [prompt]}),
        Sample(
            "client",
            "prompts/get",
            call,
            {"description": "A.", "messages": [{"role": "user", "content": TEXT}]},
        ),
        Sample("client", "resources/list", {}, {"resources": [RESOURCE]}),
        Sample("client", "resources/templates/list", {}, {"resourceTemplates": [template]}),
        Sample("client", "resources/read", {"uri": "tide://a"}, {"contents": CONTENTS}),
        Sample("client", "completion/complete", completion, completed),
        Sample("client", "notifications/cancelled", {"requestId": 1, "reason": "no"}),
        Sample(
            "server",
            "notifications/progress",
            {"progressToken": 1, "progress": 1, "total": 2, "message": "a"},
        ),
        Sample("server", "notifications/message", {"level": "info", "logger": "tides", "data": "high"}),
        Sample("server", "notifications/resources/updated", {"uri": "tide://a"}),
        Sample("server", "notifications/tools/list_changed", {"_meta": {}}),
    ]


def legacy_samples(revision):
    hello = {"protocolVersion": revision, "capabilities": CLIENT_CAPABILITIES, "clientInfo": PARTY}
    welcome = {"protocolVersion": revision, "capabilities": SERVER_CAPABILITIES, "serverInfo": PARTY}
    tasks = [
        Sample("client", "tasks/get", {"taskId": "t"}, TASK),
        Sample("client", "tasks/list", {}, {"tasks": [TASK]}),
        Sample("server", "notifications/tasks/status", TASK),
        Sample("server", "notifications/elicitation/complete", {"elicitationId": "e"}),
    ]
    return [
        Sample("client", "initialize", hello, {**welcome, "instructions": "Ask."}),
        Sample("client", "ping", {"_meta": {"progressToken": 1}}, {}),
        Sample("client", "logging/setLevel", {"level": "info"}, {}),
        Sample("client", "resources/subscribe", {"uri": "tide://a"}, {}),
        *only(revision, NOVEMBER_2025, *tasks),
    ]


def input_samples(revision):
    use = {"type": "tool_use", "id": "u", "name": "tide", "input": {}}
    output = {"type": "tool_result", "toolUseId": "u", "content": [TEXT], "isError": False}
    sampling = {
        "messages": [
            {"role": "user", "content": content}
            for content in [IMAGE, *only(revision, NOVEMBER_2025, [use, output])]
        ],
        "maxTokens": 9,
        "systemPrompt": "Be brief.",
        "includeContext": "none",
        "temperature": 0.5,
        "stopSequences": ["."],
        "modelPreferences": {"hints": [{"name": "small"}], "costPriority": 0.5},
        "tools": [{"name": "tide", "inputSchema": SCHEMA}],
        "toolChoice": {"mode": "auto"},
    }
    sampled = {"role": "assistant", "content": TEXT, "model": "small", "stopReason": "endTurn"}

    inputs = {
        "mail": {
            "type": "string",
            "title": "Mail",
            "format": "email",
            "minLength": 3,
            "default": "a@tides.test",
        },
        "days": {"type": "integer", "description": "How many.", "minimum": 1, "default": 2},
        "agree": {"type": "boolean", "default": False},
        "port": {"type": "string", "enum": ["a"]},
    }
    if revision >= NOVEMBER_2025:
        inputs["ports"] = {"type": "array", "items": {"type": "string", "enum": ["a"]}, "maxItems": 2}
        inputs["berths"] = {"type": "array", "items": {"anyOf": [{"const": "a", "title": "A"}]}}
    form = {
        "message": "Where?",
        "requestedSchema": {"type": "object", "properties": inputs, "required": ["port"]},
    }
    link = {"mode": "url", "message": "Sign in.", "url": "https://tides.test", "elicitationId": "e"}
    filled = {"action": "accept", "content": {"port": "a", "days": 1, "agree": True}}
    return [
        Sample("server", "roots/list", {}, ROOTS),
        Sample("server", "sampling/createMessage", sampling, sampled),
        *only(revision, JUNE_2025, Sample("server", "elicitation/create", form, filled)),
        *only(revision, NOVEMBER_2025, Sample("server", "elicitation/create", link, {"action": "decline"})),
    ]


def modern_samples():
    offer = {"supportedVersions": [JULY_2026], "capabilities": SERVER_CAPABILITIES, "instructions": "Ask."}
    inputs = dict(zip("abcd", input_samples(JULY_2026)))
    requests = {key: {"method": sample.method, "params": sample.params} for key, sample in inputs.items()}
    responses = {key: sample.result for key, sample in inputs.items()}
    retry = {"name": "wind", "inputResponses": responses, "requestState": "s"}
    wanted = {"notifications": {"toolsListChanged": True, "resourceSubscriptions": ["tide://a"]}}
    return [
        Sample("client", "server/discover", {}, {**offer, "_meta": {f"{RESERVED}serverInfo": PARTY}}),
        Sample(
            "client",
            "tools/call",
            retry,
            {"resultType": "input_required", "inputRequests": requests, "requestState": "t"},
        ),
        Sample("client", "subscriptions/listen", wanted, None),
        Sample("server", "notifications/subscriptions/acknowledged", wanted),
    ]


def modern(sample):
    """Adds what 2026-07-28 wants of every request and result."""
    if sample.method.startswith("notifications/"):
        return sample
    meta = {f"{RESERVED}protocolVersion": JULY_2026, f"{RESERVED}clientCapabilities": {}}
    if sample.method == "server/discover":
        meta[f"{RESERVED}clientCapabilities"] = CLIENT_CAPABILITIES
        meta[f"{RESERVED}clientInfo"] = PARTY
        meta[f"{RESERVED}logLevel"] = "info"
    result = sample.result and {
        "resultType": "complete",
        "ttlMs": 0,
        "cacheScope": "private",
        **sample.result,
    }
    return sample._replace(params={**sample.params, "_meta": meta}, result=result)
