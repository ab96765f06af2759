"""What a result records of its command line and environment, since results get published."""

import json
import shlex
import subprocess
from pathlib import Path

from support import run
from support.results import compare, single

# Each S~ is part of a secret.
MASKED = {
    "--token=S~ --password S~ -v": "--token=*** --password *** -v",
    "API_KEY=S~ PGPASSWORD=S~ 'SECRET_KEY_BASE=S~ S~'": (
        "API_KEY=*** PGPASSWORD=*** SECRET_KEY_BASE=***"
    ),
    "-Ddb.password=S~ --apiKey S~ -passwd -S~S~": "-Ddb.password=*** --apiKey *** -passwd ***",
    "--env=GH_TOKEN_2=S~ --authtoken=S~": "--env=GH_TOKEN_2=*** --authtoken=***",
    "--token-value=S~ --api-tokens 1S~ TOKEN_GH=S~ --creds=u:S~": (
        "--token-value=*** --api-tokens *** TOKEN_GH=*** --creds=***"
    ),
    "set aws_secret_access_key S~ set //r/:_authToken S~ set n 1": (
        "set aws_secret_access_key *** set //r/:_authToken *** set n 1"
    ),
    "https://S~:S~@S~@h:1/a@b --db=pg://S~:S~/S~@h": "https://***@h:1/a@b --db=pg://***@h",
    "http://S~@h/?n=1&access_token=S~&m=2": "http://***@h/?n=1&access_token=***&m=2",
    "-H 'Authorization: Bearer S~' -u S~:S~": "-H 'Authorization: ***' -u ***",
    "'host=h password=S~&S~ port=1'": "'host=h password=*** port=1'",
    """'{"password": "S~ S~", "n": 1}'""": """'{"password": ***, "n": 1}'""",
    """-c 'KEY="S~ S~" app --token S~ "--pass=S~ S~" in'""": (
        """-c 'KEY=*** app --token *** "--pass=***" in'"""
    ),
    """-c 'f(api_key = "S~", n=1)'""": "-c 'f(api_key = ***, n=1)'",
    "-uS~:S~ -fsSu S~@S~:S~ -U S~%S~ -storepass S~": "-u*** -fsSu *** -U *** -storepass ***",
    "me:S~@tcp:1/db --db=me:S~/S~@h //me:S~@h": "***@tcp:1/db --db=***@h //***@h",
}
KEPT = (
    "--token-limit 9 "
    "--max-tokens=5 --tokenizer bpe monkey=1 --password-file p --no-password db --token --verbose "
    "http://h:80/a@b -u script.py test_secret.py::test_token '' key secret 'a token b' --token "
    "-v -pthread -p 8 -P 2 -a x -uroot -url=http://h image:1@sha256:f h:/a/@b h:a/@b t.py::t[a@b]"
)
# In these, the program's name tells what a flag means.
OF_PROGRAMS = {
    "/usr/bin/mysqldump -uroot '-pS~ S~' -p db": "/usr/bin/mysqldump -uroot -p*** -p db",
    """sh -c 'mariadb -e "a;" -p"S~ S~" db'""": """sh -c 'mariadb -e "a;" -p*** db'""",
    "sh -c 'redis-cli -p 1 -a S~ get'": "sh -c 'redis-cli -p 1 -a *** get'",
    "sudo sshpass -p S~ ssh h": "sudo sshpass -p *** ssh h",
    "unzip -PS~ a.zip": "unzip -P*** a.zip",
}


def test_secrets_are_in_no_output(load):
    words = shlex.split(" ".join([*MASKED, KEPT]))
    env = {"OMP_PASSWORD": "S~", "MALLOC_TOKEN": "S~", "OMP_NUM": "S~", "OMP_NUM_THREADS": "3"}
    done = run("papiex", "-o", "out", "--csv", "r.csv", "sh", "-c", "true | true", *words, env=env)
    run("papikit", "report", "out", "--html", "r.html")
    result = load("out/result.json")
    assert result["command"][3:] == shlex.split(" ".join([*MASKED.values(), KEPT]))
    assert result["environment"]["OMP_NUM_THREADS"] == "3"
    assert json.loads(run("papikit", "report", "out/result.json", "--json", "-").stdout) == result
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert len(files) > 5
    for text in [done.stderr, *(path.read_text() for path in files)]:
        assert "S~" not in text


def test_a_password_that_only_its_program_names(stat):
    for given, masked in OF_PROGRAMS.items():
        assert stat("true", *shlex.split(given)).result["command"][1:] == shlex.split(masked)


def test_an_attached_process_and_the_folder_named_after_it(load):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["app --token=S~"], executable="cat", bufsize=0, **pipes) as running:
        running.stdin.write(b"\n")
        running.stdout.readline()
        run("papiex", "--pid", running.pid, "true")
    (folder,) = Path().glob("app --token=[*][*][*].papiex.*")
    assert load(folder / "result.json")["command"] == ["app --token=***"]


def test_the_secrets_of_an_older_file_are_not_shown():
    old, new = ({**single(5), "command": ["app", "--token=S~", size]} for size in "12")
    assert "app --token=*** 1" in compare(old, new).stdout


def test_the_number_of_variables_is_what_the_program_got(stat):
    for flags, env in [((), {}), (["--per-thread"], {"ONE": "1", "ASAN_OPTIONS": "help=0"})]:
        done = stat(*flags, "env", "-0", env=env)
        assert done.result["environment"]["variables"] == str(done.stdout.count("\0"))
