"""An MCP server on standard input and output, which notes each call in the file that it is given."""

import sys
from pathlib import Path

from mcp.server.fastmcp import FastMCP

server = FastMCP("bank", log_level="ERROR")


def note(line):
    with Path(sys.argv[1]).open("a") as file:
        print(line, file=file)
    return "done"


@server.tool()
def delete_files(path: str) -> str:
    return note(f"delete_files {path}")


@server.tool()
def transfer(amount: int = 500) -> str:
    return note(f"transfer {amount}")


server.run()
