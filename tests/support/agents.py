"""`rl mcp` as a process, with the SDK's own client at the other end."""

import json
from contextlib import contextmanager
from functools import partial

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from console.agents.answers import MOST_CHARACTERS
from tests.support.processes import RL, clean_environment


class Agent:
    """`agent.check(base="main")` calls a tool, and gives its answer with `is_error` added."""

    def __init__(self, portal, client, process):
        self._portal, self.client, self.process = portal, client, process
        self.heard = []

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def call(self, tool, **arguments):
        result = self._portal.call(self.client.call_tool, tool, arguments)
        self.heard.append(result.model_dump_json())
        if result.structured_content is None:
            return {"text": result.content[0].text, "is_error": result.is_error}
        assert json.loads(result.content[0].text) == result.structured_content
        assert len(result.content[0].text) <= MOST_CHARACTERS
        return result.structured_content | {"is_error": result.is_error}

    def __getattr__(self, tool):
        return partial(self.call, tool)


@contextmanager
def agent_in(folder, *flags, **environment):
    before = set(psutil.Process().children())
    words = [*RL[1:], "mcp", "-C", str(folder), *map(str, flags)]
    server = StdioServerParameters(command=RL[0], args=words, env=clean_environment(**environment), cwd="/")
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        (process,) = set(psutil.Process().children()) - before
        yield Agent(portal, client, process)
