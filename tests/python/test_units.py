"""Events with fractions are floats."""

import papikit
from support import pmus


def test_blocks_samples_and_regions_keep_fractions(program, tmp_path):
    code = """
        import array
        events = charge, faults = "meter/charge/", "PAGE_FAULTS"
        with papikit.counters(events) as block:
            work(b"touch", 1000)
        assert block[charge] == block[faults] / 4096 == block.rows()[0]["value"]
        assert block.unit(charge) == "Joules" and block.metrics[f"{charge}_watts"] > 0

        with papikit.EventSet(events) as by_hand:
            by_hand.start()
            work(b"touch", 1000)
            amount, count = by_hand.stop()
            buffer = array.array("d", [0, 0])
            by_hand.read_into(buffer)
        assert amount == count / 4096 == buffer[0]

        runs = papikit.sample(lambda: work(b"touch", 1024), events, runs=3)
        assert runs[charge] == runs[charge].median == runs[faults] / 4096
        assert runs[charge].values == tuple(count / 4096 for count in runs[faults].values)
        assert runs[charge].max == runs[faults].max / 4096

        papikit.configure_regions(events)
        with papikit.region("outer"):
            work(b"touch", 1000)
            with papikit.region("inner"):
                work(b"touch", 500)
        os._exit(0)
    """
    program(code, *pmus.with_meters(tmp_path), env={"PAPIKIT_OUTPUT": "counts/"})
    outer = papikit.load(tmp_path / "counts").regions["outer"]
    assert outer["meter/charge/"] == outer["PAGE_FAULTS"] / 4096 >= 1500 / 4096
    assert outer.self_counts["meter/charge/"] == outer.self_counts["PAGE_FAULTS"] / 4096
    assert outer.unit("meter/charge/") == "Joules"
