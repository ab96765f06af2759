"""Makes records and JSON. Each line is the milliseconds of a counted turn, and of a plain one."""

import json
import time

import papikit


def work():
    began = time.process_time()
    records = [{"id": i, "name": f"item {i}", "tags": [str(i), i * 0.5]} for i in range(5000)]
    json.loads(json.dumps(records))
    return 1000 * (time.process_time() - began)


for _ in range(40):
    with papikit.counters("ALLOC_BYTES,ALLOC_COUNT"):
        counted = work()
    print(counted, work())
