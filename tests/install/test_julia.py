"""Adding the Julia package from a git URL, in an empty depot outside the checkout."""

import shutil
import uuid

import pytest

from julia.runtime import julia
from support import PREFIX, fresh_clone, run, without_built_tree


def empty_depot(place):
    """With a registry of no packages, so that Pkg has none to fetch."""
    registry = place / "registries/Empty"
    registry.mkdir(parents=True)
    (registry / "Registry.toml").write_text(
        f'name = "Empty"\nuuid = "{uuid.uuid4()}"\n[packages]\n'
    )
    return place


@pytest.mark.long
def test_add_from_a_git_url(tmp_path):
    command = [shutil.which(julia()[0]), *julia("--project=.")[1:]]
    clone = fresh_clone(tmp_path / "clone")
    project = tmp_path / "project"
    project.mkdir()
    env = {
        **without_built_tree(),
        "JULIA_LOAD_PATH": None,
        "JULIA_DEPOT_PATH": f"{empty_depot(tmp_path / 'depot')}:",
        "JULIA_PKG_OFFLINE": "true",
        "JULIA_PKG_SERVER": "",
        "JULIA_PKG_PRECOMPILE_AUTO": 0,
        "PAPIKIT_LIBRARY": PREFIX / "lib/libpapikit.so.1",
    }
    add = f'using Pkg; Pkg.add(url = "{clone.as_uri()}", subdir = "bindings/julia")'
    run(*command, "-e", add, cwd=project, env=env)
    shutil.rmtree(clone)

    measure = """
        using Papikit
        include(joinpath(pkgdir(Papikit), "test", "workload.jl"))
        result = @profile [PAGE_FAULTS] touch_pages(1000) warmup=1
        print(result[PAGE_FAULTS], " ", pkgdir(Papikit))"""
    # Machine code for the whole package would take most of this test's time.
    done = run(*command, "--pkgimages=no", "-e", measure, cwd=project, env=env)
    faults, place = done.stdout.split(" ", 1)
    assert 1000 <= int(faults) <= 1010
    assert place.startswith(str(tmp_path / "depot"))
