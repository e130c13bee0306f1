"""Spoils one value at a time in sound messages, and holds `check` to the official SDKs in both directions."""

import functools
import json
import random
import subprocess
import sys
import typing
from typing import Any, NamedTuple

import pydantic
from harness import MCPSNOOP, Case, node_script
from mcp_types import methods
from samples import JULY_2026, JUNE_2025, MARCH_2025, NOVEMBER_2024, NOVEMBER_2025, RESERVED, Sample, samples

SEED = 1
# For each value, besides leaving it out.
SPOILERS_PER_VALUE = 3
LEFT_OUT = "(left out)"
SPOILERS = [None, 7, -1, 1.5, True, "", "not so?", [], [7], {}, {"a": 7}]

VIOLATIONS = [
    "params-shape",
    "result-shape",
    "input-schema-not-object",
    "metadata-missing",
    "result-type-missing",
    "cache-hints-missing",
]
OTHER_REPORTS = ["shape-rejected", "schema-unusable"]

adapter = functools.cache(pydantic.TypeAdapter)


class Spoiled(NamedTuple):
    sample: Sample
    # "params" or "result".
    part: str
    path: tuple
    spoiler: Any

    @property
    def value(self):
        # Unlike `deepcopy`, this parts the objects that a sample uses twice.
        root = json.loads(json.dumps(getattr(self.sample, self.part)))
        if not self.path:
            return root
        *parents, last = self.path
        holder = root
        for step in parents:
            holder = holder[step]
        if self.spoiler == LEFT_OUT:
            del holder[last]
        else:
            holder[last] = self.spoiler
        return root

    def __str__(self):
        return (
            f"{self.sample.method} {self.part}.{'.'.join(map(str, self.path))} = {json.dumps(self.spoiler)}"
        )


def paths(value, path=()):
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value)
    else:
        children = []
    for step, child in children:
        yield (*path, step)
        yield from paths(child, (*path, step))


def spoil(sample, chance):
    """Yields each part of the sample as it is, and then spoiled in many ways."""
    for part in ["params", "result"]:
        sound = getattr(sample, part)
        if sound is None:
            continue
        yield Spoiled(sample, part, (), None)
        for path in paths(sound):
            # That would choose another revision.
            if str(path[-1]).endswith("protocolVersion") and part == "params":
                continue
            for spoiler in [LEFT_OUT, *chance.sample(SPOILERS, SPOILERS_PER_VALUE)]:
                yield Spoiled(sample, part, path, spoiler)


def typescript_accepts(cases):
    questions = [
        {"method": case.sample.method, "part": case.part, "sender": case.sample.sender, "value": case.value}
        for case in cases
    ]
    answer = subprocess.run(
        node_script("shapes.mjs"), input=json.dumps(questions), capture_output=True, text=True, check=True
    )
    return json.loads(answer.stdout)


def python_accepts(case, revision, strict):
    """The Python SDK has types for each revision, which are generated from the specification's schema."""
    sender, method = case.sample.sender, case.sample.method
    message = {"jsonrpc": "2.0", "method": method, "params": case.value}
    if case.part == "result":
        types = methods.SERVER_RESULTS if sender == "client" else methods.CLIENT_RESULTS
        message = case.value
    elif method.startswith("notifications/"):
        types = methods.CLIENT_NOTIFICATIONS if sender == "client" else methods.SERVER_NOTIFICATIONS
    else:
        types = methods.CLIENT_REQUESTS if sender == "client" else methods.SERVER_REQUESTS
        message["id"] = 0
    if (method, revision) not in types:
        return True
    model = types[method, revision]
    # Of a union of results, the one that asks for input would accept almost anything.
    for choice in typing.get_args(model):
        asks_for_input = case.sample.result["resultType"] == "input_required"
        if (choice.__name__ == "InputRequiredResult") == asks_for_input:
            model = choice
    try:
        adapter(model).validate_json(json.dumps(message), strict=strict, by_name=False)
    except pydantic.ValidationError:
        return False
    return True


def is_forbidden_beyond_the_sdks(case, revision):
    """The few places where the specification's schema is stricter than both SDKs."""
    place = (case.sample.method, case.part, case.path[0])
    if revision == JULY_2026:
        # Only the Python SDK is asked. It takes null for any optional member, and does not look into these.
        opaque = {"resultType", f"{RESERVED}serverInfo", "inputSchema", "requestedSchema"}
        unparsed = {"blob", "data", "url", "roots"}
        return case.spoiler is None or not (opaque | unparsed).isdisjoint(case.path)
    is_early = revision < NOVEMBER_2025
    if place == ("notifications/cancelled", "params", "requestId"):
        return is_early and case.spoiler == LEFT_OUT
    if place == ("elicitation/create", "result", "content") and case.spoiler is None:
        return True
    # Only from 2025-11-25 may these be arrays.
    is_input = case.sample.method in ["sampling/createMessage", "elicitation/create"]
    return is_early and is_input and "content" in case.path and case.spoiler == []


def exchange(case, number):
    """The messages that carry a case, each with its sender. The spoiled one is the last."""
    sample = case.sample
    params = case.value if case.part == "params" else sample.params
    request = {"jsonrpc": "2.0", "method": sample.method, "params": params}
    if not sample.method.startswith("notifications/"):
        request["id"] = number
    messages = [(sample.sender, request)]
    if case.part == "result":
        responder = "server" if sample.sender == "client" else "client"
        messages.append((responder, {"jsonrpc": "2.0", "id": number, "result": case.value}))
    return messages


# Writes each line that it is told to, when the client's own next line has reached it.
SERVER = """
import sys
for answer in open("answers"):
    sys.stdin.readline()
    print(answer, end="", flush=True)
"""
FILLER = {"jsonrpc": "2.0", "method": "notifications/turn"}


class Shapes(Case):
    def record_turns(self, messages):
        """Plays the messages through the shim in order. Returns the number of each one's frame."""
        turns = [
            (message, FILLER) if sender == "client" else (FILLER, message) for sender, message in messages
        ]
        (self.home / "answers").write_text("".join(json.dumps(answer) + "\n" for _, answer in turns))
        command = [MCPSNOOP, "-w", "t.mcpcap", "--", sys.executable, "-c", SERVER]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=self.env, cwd=self.home, **pipes) as shim:
            for line, _ in turns:
                print(json.dumps(line), file=shim.stdin, flush=True)
                shim.stdout.readline()
        return [2 * turn + (1 if sender == "client" else 2) for turn, (sender, _) in enumerate(messages)]

    def frames_of_rules(self, rules):
        return {frame["n"] for frame in self.frames("t.mcpcap", "-f", f"rule:{','.join(rules)}")}

    def judge(self, cases):
        """Says of each case whether `check` calls it a violation, and whether it reports it at all."""
        messages = []
        ends = []
        for number, case in enumerate(cases):
            messages += exchange(case, number)
            ends.append(len(messages) - 1)
        frames = self.record_turns(messages)
        violations = self.frames_of_rules(VIOLATIONS)
        reports = violations | self.frames_of_rules(OTHER_REPORTS)
        return [(frames[end] in violations, frames[end] in reports) for end in ends]

    def assert_agrees_with_the_sdks(self, revision):
        chance = random.Random(SEED)
        opening, *others = samples(revision)
        # After the spoiled handshakes comes a sound one, for the other cases to follow.
        cases = [*spoil(opening, chance), Spoiled(opening, "result", (), None)]
        cases += [case for sample in others for case in spoil(sample, chance)]
        if revision == JULY_2026:
            accepted = [python_accepts(case, revision, strict=False) for case in cases]
        else:
            accepted = typescript_accepts(cases)

        missed = []
        blamed = []
        for case, is_accepted, (is_violation, is_reported) in zip(cases, accepted, self.judge(cases)):
            if not case.path:
                self.assertTrue(is_accepted and not is_reported, f"{case.sample.method} {case.part} is sound")
            elif not is_accepted and not is_reported:
                missed.append(str(case))
            elif is_violation and is_accepted and python_accepts(case, revision, strict=True):
                if not is_forbidden_beyond_the_sdks(case, revision):
                    blamed.append(str(case))
        print(f"{revision}: {len(cases)} messages, of which an SDK rejects {accepted.count(False)}")
        self.assertGreater(accepted.count(False), len(cases) / 3)
        self.assertEqual(missed, [], "an SDK rejects these, and check does not report them")
        self.assertEqual(blamed, [], "check calls these violations, and both SDKs accept them")

    def test_november_2024(self):
        self.assert_agrees_with_the_sdks(NOVEMBER_2024)

    def test_march_2025(self):
        self.assert_agrees_with_the_sdks(MARCH_2025)

    def test_june_2025(self):
        self.assert_agrees_with_the_sdks(JUNE_2025)

    def test_november_2025(self):
        self.assert_agrees_with_the_sdks(NOVEMBER_2025)

    def test_july_2026(self):
        self.assert_agrees_with_the_sdks(JULY_2026)
