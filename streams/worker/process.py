"""The worker as a process: its log and its exit status."""

import asyncio
import logging
import os
import sys
import traceback
from typing import NoReturn

from meterwatch.errors import MeterwatchError
from meterwatch.memory import reuse_memory
from meterwatch.settings import Settings
from streams.kafka.polling import FETCH_BYTES
from streams.worker.app import work


def run(settings: Settings, verbose: bool) -> NoReturn:
    # The libraries log every retry as an error. What matters of it is in our own log.
    level = logging.INFO if verbose else logging.CRITICAL + 1
    logging.basicConfig(level=level, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("meterwatch").setLevel(logging.INFO)
    reuse_memory(2 * FETCH_BYTES)
    status = 1
    try:
        asyncio.new_event_loop().run_until_complete(work(settings))
        status = 0
    except KeyboardInterrupt:
        status = 130
    except MeterwatchError as error:
        print(f"meterwatch: {error}", file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    sys.stderr.flush()
    # Faust's threads wait for a broker that may be away, and would hold up an ordinary exit.
    os._exit(status)
