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


FORTRAN_PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.18)
        project(client Fortran)
        add_subdirectory(solver)
        add_subdirectory(apps)
    """,
    "solver/CMakeLists.txt": """
        find_package(papikit REQUIRED)
        add_library(solver SHARED solver.f90)
        target_link_libraries(solver PUBLIC papikit::fortran)
        install(TARGETS solver EXPORT solver)
        install(EXPORT solver DESTINATION cmake)
    """,
    "solver/solver.f90": """
        subroutine solve()
          use papikit
          call papikit_region_begin("solve")
          call papikit_region_end("solve")
        end
    """,
    "apps/CMakeLists.txt": """
        find_package(papikit REQUIRED)
        add_executable(report report.f90)
        target_link_libraries(report solver)
        add_executable(version version.f90)
        target_link_libraries(version papikit::fortran)
    """,
    "apps/report.f90": """
        use papikit
        type(papikit_result) :: result
        call solve()
        call solve()
        call papikit_regions_result(result)
        call result%print()
        end
    """,
    "apps/version.f90": """
        use papikit
        print "(2a)", "version ", papikit_version()
        end
    """,
}


def test_fortran_alone_through_find_package_in_a_moved_tree(client, tmp_path):
    for name, text in FORTRAN_PROJECT.items():
        path = tmp_path / "client" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    output = client("""
        mv $PREFIX ../moved
        cmake -B build -DCMAKE_PREFIX_PATH=$PWD/../moved && cmake --build build --parallel 4
        build/apps/report && build/apps/version
        export PKG_CONFIG_PATH=../moved/lib/pkgconfig
        cmp $(pkg-config --variable=fortran_source papikit) ../moved/include/papikit.f90
    """)
    assert len(re.findall(r"Building Fortran object .*papikit\.f90", output)) == 1
    assert re.search(r"^ +solve +2 ", output, re.MULTILINE), output
    assert re.search(r"^version \d", output, re.MULTILINE)


def test_cpp_alone_through_find_package_in_a_moved_tree(client):
    output = client(f"""
        cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(client CXX)
find_package(papikit REQUIRED)
add_executable(guards "{ROOT}/examples/cpp/guards.cpp")
target_link_libraries(guards papikit::papikit)
END
        mv $PREFIX ../moved
        cmake -B build -DCMAKE_PREFIX_PATH=$PWD/../moved && cmake --build build && build/guards
    """)
    assert re.search(r"no primes below 2: \d+ page faults\n78498 primes: [1-9]", output)
    assert re.search(r"^ +sieve +2 ", output, re.MULTILINE), output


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
    assert (done.stdout.split(), done.stderr) == ([str(tmp_path), "1.2.0", "1.2.0"], "")
