"""Tools of a real MCP server, whose JSON Schema LangChain does not apply."""

import asyncio
import sys
from pathlib import Path

import pytest
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from groundlens_otel import ToolExecutionBlockedError
from tests.policy.kit import asks_for, question, tool_graph
from tests.support import THREAD

POLICY = """
rules:
  - {name: no_deleting, tools: delete_files, outcome: deny}
  - {name: not_500, tools: transfer, when: args.amount == 500, outcome: deny}
  - {name: ask_about_7, tools: transfer, when: args.amount == 7, outcome: pending}
"""


def test_mcp_tools(traced, policy_file, tools, tmp_path):
    log = tmp_path / "calls"
    server = {
        "transport": "stdio",
        "command": sys.executable,
        "args": [str(Path(__file__).with_name("mcp_server.py")), str(log)],
    }

    async def main():
        async with MultiServerMCPClient({"bank": server}).session("bank") as session:
            tools.all = await load_mcp_tools(session)
            graph = tool_graph(tools, handle_tool_errors=True)
            await graph.ainvoke(asks_for(("transfer", {"amount": "5"})))
            for amount in ({"amount": 500}, {"amount": "500"}, {"amount": "5_00"}, {"amount": "many"}, {}):
                with pytest.raises(ToolExecutionBlockedError, match="not_500"):
                    await graph.ainvoke(asks_for(("transfer", amount)))
            with pytest.raises(ToolExecutionBlockedError, match="no_deleting"):
                await graph.ainvoke(asks_for(("transfer", {"amount": 1}), ("delete_files", {"path": "/"})))
            graph = tool_graph(tools, InMemorySaver())
            paused = await graph.ainvoke(asks_for(("transfer", {"amount": "7"})), THREAD)
            assert question(paused)["arguments"] == {"amount": 7}
            await graph.ainvoke(Command(resume=True), THREAD)

    traced(policy=policy_file(POLICY))
    asyncio.run(main())
    assert log.read_text().splitlines() == ["transfer 5", "transfer 7"]
