"""Starts each entry of a config as a desktop host would, with the official SDK, and prints the tools of each."""

import asyncio
import json
import sys
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def tools_of(entry):
    env = {"PATH": "/usr/bin:/bin", **entry.get("env", {})}
    cwd = entry.get("cwd", "/")
    server = StdioServerParameters(command=entry["command"], args=entry.get("args", []), env=env, cwd=cwd)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        return sorted(tool.name for tool in (await session.list_tools()).tools)


entries = json.loads(Path(sys.argv[1]).read_text())["mcpServers"]
print(json.dumps({name: asyncio.run(tools_of(entry)) for name, entry in entries.items()}))
