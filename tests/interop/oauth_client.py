"""Signs in with the Python SDK, and calls `echo` twice. Argument: URL"""

import sys

import anyio
import httpx2
from anyio.abc import TaskGroup
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client


async def browse(url):
    async with httpx2.AsyncClient(follow_redirects=True) as browser:
        await browser.get(url)


async def call_twice(url, tasks: TaskGroup):
    async def open_url(page):
        tasks.start_soon(browse, page)

    async with (
        httpx2.AsyncClient(auth=BrowserAuth("oauth-client", open_url=open_url)) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        for message in ["high tide", "low tide"]:
            result = await client.call_tool("echo", {"message": message})
            print(result.content[0].text)


async def main(url):
    async with anyio.create_task_group() as tasks:
        await call_twice(url, tasks)


anyio.run(main, sys.argv[1])
