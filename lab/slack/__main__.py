"""`python -m lab.slack HOST PORT` runs the stand-in by itself."""

import asyncio
import sys

from lab.slack.server import Slack


async def main(host: str, port: str) -> None:
    async with Slack(host, int(port)):
        await asyncio.Future()


asyncio.run(main(*sys.argv[1:]))
