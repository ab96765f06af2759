"""libFuzzer on the parsers: a few seeded seconds in CI, and minutes under ./dev stress."""

import json
import re

import pytest

from support import LONG_STRESS, ROOT, c_program, cores, run
from support.journals import journaled
from support.profiles import sampled_profile
from support.results import rank_of_job

SEEDS = {
    "events": ["TOT_INS, page-faults:u,perf::CS:u=1:k=1", "sde:::a::b", "perf::CPU-CLOCK:period=1"],
    "simulation": [
        "==1== Max number of threads is too low\n==1==    at 0x1: f\n\0\3"
        + "\0\0\0\0\3\0\0\0" * 120
    ],
    "arguments": ["-e\ncs\n-m100\n--repeat=3\n-UKqx\n--json\nf\n--pid\n1\n-M-k\n--\ntrue"],
    "command": ["sh\n-c\nKEY='a' b --token \"c\" x://d:e/f@g?sig=h&i\n-u\nj:k\n{'pw': 'l'}"],
    "results": [
        (ROOT / "tests/samples/version-1.json").read_text(),
        json.dumps(rank_of_job(1, 4, threads=2)),
        (ROOT / "tests/samples/profile-before.json").read_text(),
        (ROOT / "tests/samples/amounts.json").read_text(),
        json.dumps(sampled_profile({"main;f;f.isra.0": 3, "?@/l/a.so": 1}, about={"runs": 2})),
    ],
}
JOURNALED_STEPS = [
    "calls a 2 begin b calls c 1 discard d waited-call e threads 1",
    f"begin {'x' * 2000} end x resume begin parked suspend",
    "calls before 1 exec {} calls after 1",
]


def plant_seeds(target, corpus):
    for number, seed in enumerate(SEEDS.get(target, [])):
        (corpus / str(number)).write_text(seed)
    for number, steps in enumerate(JOURNALED_STEPS if target == "journal" else []):
        seed = corpus / str(number)
        env = {"PAPIKIT_OUTPUT": seed, "PAPIKIT_EVENTS": "PAGE_FAULTS,TASK_CLOCK"}
        run(journaled(), *steps.format(journaled()).split(), "_exit", env=env)


@pytest.mark.stress
@pytest.mark.parametrize("target", [*SEEDS, "journal"])
def test_fuzz(target, tmp_path):
    fuzzer = c_program(
        "tests/fuzz/parsers.c",
        *("-O0", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"),
        *(
            ROOT / "core" / name
            for name in ["papikit.c", "cli/commands/arguments.c", "cli/support.c"]
        ),
        *("-DPK_INTERNAL=", *sorted(ROOT.glob("core/cli/simulate/[!s]*.c"))),
        "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION",
        *cores.LIBRARIES,
        compiler="clang",
    )
    (tmp_path / "corpus").mkdir()
    plant_seeds(target, tmp_path / "corpus")
    limits = ["-max_total_time=120"] if LONG_STRESS else ["-seed=1", "-max_total_time=2"]
    env = {"FUZZ_TARGET": target, "LSAN_OPTIONS": cores.SANITIZER_ENV["LSAN_OPTIONS"]}
    done = run(
        *cores.FIXED_ADDRESSES, fuzzer, "-timeout=20", *limits, "corpus", env=env, cwd=tmp_path
    )
    assert int(re.search(r"Done (\d+) runs", done.stderr)[1]) > 50
