"""Python SDK client for server-everything. Arguments: --url URL | COMMAND [ARGS...]"""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp_types import CreateMessageResult, TextContent


async def sample(context, params):
    return CreateMessageResult(
        role="assistant", model="stand-in", content=TextContent(type="text", text="Paris")
    )


async def ignore_progress(progress, total, message):
    pass


def choose_server(argv):
    if argv[0] != "--url":
        return StdioServerParameters(command=argv[0], args=argv[1:])
    url = argv[1]
    return sse_client(url) if url.endswith("/sse") else url


async def main(argv):
    server = choose_server(argv)
    async with Client(server, mode="legacy", sampling_callback=sample, read_timeout_seconds=20) as client:
        for tool, arguments in [
            ("get-sum", {"a": 2, "b": 40}),
            ("echo", {"message": "Zürich"}),
            ("trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
            ("trigger-sampling-request", {"prompt": "Capital of France?"}),
        ]:
            result = await client.call_tool(tool, arguments, progress_callback=ignore_progress)
            fields = result.model_dump(mode="json", by_alias=True, exclude_none=True)
            print(json.dumps({"step": tool, "result": fields}))


anyio.run(main, sys.argv[1:])
