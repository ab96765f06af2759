"""Reading the stacks of a saved profile."""

import collections
import re

NOT_SAMPLED = r"\[not sampled\]"


def stacks_of(result):
    """Each stack's own count, by its names joined with semicolons, outermost first."""
    columns, paths, counts = result["stacks"], [], collections.Counter()
    for parent, function, count in zip(columns["parents"], columns["functions"], columns["counts"]):
        name = result["functions"][function]["name"]
        paths.append(name if parent < 0 else f"{paths[parent]};{name}")
        counts[paths[-1]] += count
    return +counts


def under(result, pattern):
    """The count of the stacks in which a regular expression matches whole names."""
    wanted = re.compile(f"(^|;)(?:{pattern})(;|$)")
    return sum(count for path, count in stacks_of(result).items() if wanted.search(path))


def lost(result):
    """The events that the kernel's dropped samples stood for."""
    return result["profile"]["lost_samples"] * result["profile"]["period"]


def assert_milliseconds(result, planned):
    """For a program that works for the planned time of its threads' clocks under each pattern.

    A busy machine drops samples, and a busy hypervisor adds time that only the kernel's event
    counts. The result shows how much of each there was, and the bounds widen by just that.
    """
    missed = under(result, NOT_SAMPLED) / 1e6
    added = max(0, under(result, ".*") / 1e6 - sum(planned.values()))
    for pattern, wanted in planned.items():
        found = under(result, pattern) / 1e6
        assert max(0, 0.85 * wanted - missed) < found < 1.1 * wanted + added, pattern


def function(result, name):
    (found,) = [each for each in result["functions"] if each["name"] == name]
    return found


def check_awkward_stacks(result, each, through_signals):
    """For the scene `awkward` of sampled.c, in which each call of work() counts `each`."""
    whole = ["awkward;qsort.*;compare_slowly", "awkward;realigned", "awkward(;descend){3}"]
    for callers in whole + ["awkward;.*;on_signal"] * through_signals:
        assert 0.8 * each < under(result, f"^_start;.*;{callers};work") < 1.2 * each, callers
    deep = "(descend;){4,}work"
    assert 0.8 * each < under(result, deep) == under(result, rf"^\[cut short\];{deep}")
