"""Making up saved profiles, with no help from the core's builder."""

from collections import Counter

from support.results import document, value


def profiled(stacks, event="TOT_INS", method="simulated", module="/build/app", about=(), **more):
    """A result whose `stacks` map "main;solve" or a tuple of names to own counts.

    A name may be "name@module". `about` goes into the profile's description.
    """
    own, with_callees, places = Counter(), Counter(), {}
    for path, count in stacks.items():
        names = tuple(path.split(";")) if isinstance(path, str) else path
        own[names[-1]] += count
        for name in dict.fromkeys(names):
            with_callees[name] += count
        for depth in range(1, len(names) + 1):
            places.setdefault(names[:depth], [len(places), 0])
        places[names][1] += count
    order = sorted(with_callees, key=lambda name: (-own[name], -with_callees[name], name))
    position = {name: index for index, name in enumerate(order)}
    quality = {"sampled": "estimated", "traced": "exact"}.get(method, method)
    return document(
        {event: value(sum(own.values()))},
        profile={"event": event, "method": method, "quality": quality, **dict(about)},
        functions=[
            {
                "name": name.partition("@")[0],
                "module": name.partition("@")[2] or module,
                "self_count": own[name],
                "count": with_callees[name],
            }
            for name in order
        ],
        stacks={
            "parents": [places[path[:-1]][0] if path[1:] else -1 for path in places],
            "functions": [position[path[-1]] for path in places],
            "counts": [count for _, count in places.values()],
        },
        **more,
    )


def sampled_profile(samples, period=1000, **more):
    about = {"period": period, "samples": sum(samples.values()), **more.pop("about", {})}
    counts = {path: number * period for path, number in samples.items()}
    return profiled(counts, "TASK_CLOCK", "sampled", about=about, **more)


def stacks_in(node):
    """The inverse of `profiled`, for the stacks that counted anything themselves."""
    paths, found, columns = [], {}, node["stacks"]
    for parent, function, count in zip(columns["parents"], columns["functions"], columns["counts"]):
        name = node["functions"][function]["name"]
        paths.append(name if parent < 0 else f"{paths[parent]};{name}")
        if count:
            found[paths[-1]] = found.get(paths[-1], 0) + count
    return found


def counts_in(node):
    """Each function's name, own count and count with callees, in order."""
    return [(row["name"], row["self_count"], row["count"]) for row in node["functions"]]
