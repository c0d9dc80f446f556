"""Runs that end in every way a run can, for the memory test and the endurance benchmark."""

import asyncio
import contextlib

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from tests.support import chain, idle, looks_up, says


async def _stall(state):
    await asyncio.sleep(60)


class MixedRuns:
    KINDS = 6

    def __init__(self):
        self._saver = InMemorySaver()
        self._loop = asyncio.new_event_loop()
        steps = {"look": looks_up("The fare is $100."), "speak": says("The wrong fare is $239.")}
        self._plain = chain(**steps, last=idle)
        self._failing = chain(**steps, last=lambda state: 1 / 0)
        self._pausing = chain(self._saver, **steps, last=lambda state: interrupt("?"))
        self._stalling = chain(**steps, last=_stall)

    def run(self, number):
        config = {"configurable": {"thread_id": f"thread-{number}"}}
        match number % self.KINDS:
            case 0:
                self._plain.invoke({"log": []}, config)
            case 1:
                with contextlib.suppress(ZeroDivisionError):
                    self._failing.invoke({"log": []}, config)
            case 2:
                self._pausing.invoke({"log": []}, config)
                self._saver.delete_thread(f"thread-{number}")
            case 3:
                next(self._plain.stream({"log": []}, config, stream_mode="updates"))
            case 4:
                self._loop.run_until_complete(self._abandon(config))
            case 5:
                self._loop.run_until_complete(self._cancel(config))

    async def _abandon(self, config):
        async for _ in self._plain.astream({"log": []}, config, stream_mode="updates"):
            break

    async def _cancel(self, config):
        spoke = asyncio.Event()

        async def read():
            async for update in self._stalling.astream({"log": []}, config, stream_mode="updates"):
                if "speak" in update:
                    spoke.set()

        reading = asyncio.create_task(read())
        await spoke.wait()
        reading.cancel()
        await asyncio.wait([reading])

    def close(self):
        self._loop.run_until_complete(asyncio.sleep(0))  # in which an abandoned stream begins to close
        if closing := asyncio.all_tasks(self._loop):
            self._loop.run_until_complete(asyncio.wait(closing))
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()
