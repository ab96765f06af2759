"""Count two sieves of Eratosthenes: a loop over a list, and slices of a bytearray.

On a machine with no hardware counters, it moves to the simulator.
"""

from __future__ import annotations

from math import isqrt

import papikit

LIMIT = 200_000
EVENTS = ["TOT_INS", "TOT_CYC", "L1_LDM", "L3_TCM"]


def list_sieve() -> int:
    is_prime = [True] * LIMIT
    for n in range(2, isqrt(LIMIT) + 1):
        if is_prime[n]:
            for multiple in range(n * n, LIMIT, n):
                is_prime[multiple] = False
    return is_prime.count(True) - 2


def bytearray_sieve() -> int:
    is_prime = bytearray([1]) * LIMIT
    for n in range(2, isqrt(LIMIT) + 1):
        if is_prime[n]:
            is_prime[n * n :: n] = bytes(len(range(n * n, LIMIT, n)))
    return is_prime.count(1) - 2


def main() -> None:
    papikit.simulate()
    results = []
    for sieve in (list_sieve, bytearray_sieve):
        with papikit.counters(EVENTS, skip_unavailable=True) as counts:
            primes = sieve()
        print(f"{sieve.__name__} found {primes:,} primes below {LIMIT:,}")
        counts.show()
        print()
        results.append(counts)

    print("From list_sieve (old) to bytearray_sieve (new)")
    papikit.compare(*results).show()


if __name__ == "__main__":
    main()
