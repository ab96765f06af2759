"""Work that is handed to a pool of processes which is already warm."""

import pytest

from support import machines

POOLS = {
    "ProcessPoolExecutor": """
        from concurrent.futures import ProcessPoolExecutor
        pool = ProcessPoolExecutor(2)
        spread = lambda pages: list(pool.map(touch, [pages] * 4))
    """,
    "joblib": """
        from joblib import Parallel, delayed
        spread = lambda pages: Parallel(n_jobs=2)(delayed(touch)(pages) for _ in range(4))
    """,
}
TOUCH = """
        import mmap

        def touch(pages):
            with mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
                memory.madvise(mmap.MADV_NOHUGEPAGE)
                for offset in range(0, len(memory), mmap.PAGESIZE):
                    memory[offset] = 1
            return os.getpid()
"""
MEASURE = """
        def faults(pages, **options):
            with papikit.counters("PAGE_FAULTS", scope="process", **options) as block:
                spread(pages)
            return block["PAGE_FAULTS"]

        # A worker may still be starting when another has done all the jobs.
        while faults(1, descendants=True) > 50 or len(set(spread(1) + spread(1))) < 2:
            pass
        papikit.configure_regions("PAGE_FAULTS", scope="process", descendants=True)
        with papikit.region("pool"):
            spread(5000)
        in_region = papikit.regions().regions["pool"]["PAGE_FAULTS"]
        print(faults(5000), faults(5000, descendants=True), in_region)
"""


@pytest.mark.parametrize("pool", POOLS)
def test_descendants_count_a_warm_pool(program, pool):
    if not machines.perf_counts("page-faults:u"):
        pytest.skip("counting other processes needs perf_event_open")
    without, block, region = map(int, program(TOUCH + POOLS[pool] + MEASURE).stdout.split())
    assert without < 500
    assert 20_000 <= block <= 20_500
    assert 20_000 <= region <= 20_500
