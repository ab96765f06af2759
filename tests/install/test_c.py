"""`cmake --install`, then clients in a folder of their own."""

import re
import shutil

import pytest

from support import BUILD, ROOT, run, without_built_tree

COUNTED = " ns, 100 page faults\n"


@pytest.fixture
def client(tmp_path):
    """Runs a shell line beside the examples, with a fresh installation as its only papikit."""
    prefix = tmp_path / "prefix"
    run("cmake", "--install", BUILD / "cmake", "--prefix", prefix)
    folder = shutil.copytree(ROOT / "examples/c", tmp_path / "client")
    env = {**without_built_tree(), "PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "PREFIX": prefix}
    return lambda line: run("sh", "-ec", line, cwd=folder, env=env).stdout


def test_through_pkg_config(client):
    build = "cc -Wall -Wextra -Werror $(pkg-config --cflags papikit)"
    link = "$(pkg-config --libs papikit) -Wl,-rpath,$PREFIX/lib"
    assert client(f"{build} count.c {link} && ./a.out").endswith(COUNTED)
    answers = client(f"{build} answers.c {link} && ./a.out")
    assert "20 runs" in answers
    assert re.search(r"^ +sort +21 ", answers, re.MULTILINE), answers
    static = "$PREFIX/lib/libpapikit.a -Wl,--as-needed $(pkg-config --static --libs papikit)"
    assert client(f"{build} count.c {static} && ./a.out").endswith(COUNTED)


def test_through_find_package(client):
    output = client("""
        cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(client C)
find_package(papikit 1.0 REQUIRED)
add_executable(shared count.c)
target_link_libraries(shared papikit::papikit)
add_executable(static count.c)
target_link_libraries(static papikit::papikit_static)
END
        cmake -B build -DCMAKE_PREFIX_PATH=$PREFIX && cmake --build build
        build/shared && build/static
    """)
    assert output.count(COUNTED) == 2


def test_the_installed_commands_find_their_parts(client):
    output = client("""
        cc count.c $($PREFIX/bin/papiex-config --cflags --libs)
        $PREFIX/bin/papiex -o out ./a.out && cat out
    """)
    assert COUNTED in output
    assert "preloading did not reach" not in output


@pytest.mark.parametrize(
    ("name", "package"), [("papi", "libpapi-dev"), ("jansson", "libjansson-dev")]
)
def test_a_missing_library_names_its_package(name, package, tmp_path):
    done = run("cmake", "-S", ROOT, "-B", tmp_path, f"-D{name}_library=", check=False)
    assert done.returncode != 0
    assert package in done.stderr


def test_dev_exec_is_silent_and_stays_in_the_callers_folder(tmp_path):
    line = (
        "pwd; pkg-config --modversion papikit; python3 -c 'import papikit'; papiex-config --version"
    )
    done = run(
        ROOT / "dev",
        "exec",
        "sh",
        "-ec",
        line,
        cwd=tmp_path,
        env=without_built_tree() | {"PAPIKIT_BUILD_DIR": BUILD},
    )
    assert (done.stdout.split(), done.stderr) == ([str(tmp_path), "1.0.0", "1.0.0"], "")
