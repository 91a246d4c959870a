import asyncio
import logging
import sys
from pathlib import Path

from tests.cluster.node.kubelet import Node


async def main():
    await Node(Path(sys.argv[1])).run()


logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
asyncio.run(main())
