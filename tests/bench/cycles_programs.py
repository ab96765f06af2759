"""The real programs of bench/cycles.py, and their inputs. Each runs for tens of milliseconds."""

import array
import json
import math
import random
import shutil
import sys
import wave

from support import run

# Natively too, libraries get only the instructions that the simulated CPUID offers: no AVX-512,
# SHA, ADX or fast strings. Hashes are not seeded by chance, and there is one thread.
ENVIRONMENT = {
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-ERMS,-FSRM",
    "OPENSSL_ia32cap": ":0x128",
    "PYTHONHASHSEED": "0",
    "PERL_HASH_SEED": "0",
    "GOMAXPROCS": "1",
    "LC_ALL": "C",
}


def lines_of_words(thousands):
    chance = random.Random(1)
    words = [
        "".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(5000)
    ]
    weights = [1 / rank for rank in range(10, 5010)]
    drawn = chance.choices(words, weights, k=1000 * thousands)
    return [drawn[i : i + 8] for i in range(0, len(drawn), 8)]


def words(thousands, step=1):
    """An input is a function that makes a file in a folder."""

    def make(folder):
        path = folder / f"words-{thousands}-{step}"
        if not path.exists():
            path.write_text("".join(" ".join(x) + "\n" for x in lines_of_words(thousands)[::step]))
        return path

    return make


def packed(packer, thousands):
    def make(folder):
        plain = words(thousands)(folder)
        path = plain.with_name(f"{packer}-{thousands}")
        run("sh", "-c", '"$1" -c <"$2" >"$3"', "sh", packer, plain, path)
        return path

    return make


def written(name, text):
    def make(folder):
        (folder / name).write_text(text() if callable(text) else text)
        return folder / name

    return make


def functions(name, count, template, heading=""):
    """Source code: the template so many times, each with other numbers."""
    chance = random.Random(1)
    bodies = (template.format(i, *chance.sample(range(2, 500), 3)) for i in range(count))
    return written(name, heading + "".join(bodies))


def records():
    return json.dumps([{"id": i, "tags": tags} for i, tags in enumerate(lines_of_words(24))])


def markup():
    lines = ("<l><w>" + "</w><w>".join(line) + "</w></l>" for line in lines_of_words(40))
    return "<text>" + "\n".join(lines) + "</text>"


def edges():
    chance = random.Random(1)
    return "".join("{} {}\n".format(*sorted(chance.sample(range(9000), 2))) for _ in range(60000))


def clauses():
    chance = random.Random(1)
    triples = (chance.sample(range(1, 171), 3) for _ in range(780))
    signed = ([number * chance.choice((1, -1)) for number in triple] for triple in triples)
    return "p cnf 170 780\n" + "".join("{} {} {} 0\n".format(*triple) for triple in signed)


def noisy_waves(count, height):
    chance = random.Random(1)
    for i in range(count):
        yield int(height * (math.sin(i / 30) * math.sin(i / 700) + chance.random() / 8))


def sound(seconds):
    def make(folder):
        path = folder / f"sound-{seconds}.wav"
        with wave.open(str(path), "wb") as file:
            file.setparams((2, 2, 44100, 0, "NONE", ""))
            file.writeframes(array.array("h", noisy_waves(2 * 44100 * seconds, 9000)))
        return path

    return make


def picture(folder):
    path = folder / "picture.ppm"
    tile = bytes(128 + level for level in noisy_waves(3 * 1500 * 100, 100))
    path.write_bytes(b"P6 1500 1500 255\n" + 15 * tile)
    return path


PYTHON = sys.executable, "-S", "-c"
COUNT_WORDS = """
import sys
counts = {}
for line in open(sys.argv[1]):
    for word in line.split():
        counts[word[:4]] = counts.get(word[:4], 0) + len(word)
"""
CALL_METHODS = """
class Point:
    def __init__(self, x, y): self.x, self.y = x, y
    def moved(self, by): return Point(self.x + by * 0.5, self.y - by)
point = Point(0, 0)
for step in range(150000):
    point = point.moved(step & 127)
"""
ROUND_TRIPS = """
import json, sys
rows = json.load(open(sys.argv[1]))
for _ in range(5):
    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["tags"])
"""
QUERY = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 30000)
  select i, i * 7919 % 10007 as k, hex(i * i) as s from n;
create index by_k on t(k);
select count(*), max(a.s) from t a join t b on a.k = b.i group by a.k % 10;
"""
LUA = """
local function tree(d) return d == 0 and {} or {tree(d - 1), tree(d - 1)} end
local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end
local sum, list = 0, {}
for i = 1, 40 do sum = sum + size(tree(10)) end
for i = 1, 30000 do list[i] = i * 7919 % 10007 end
table.sort(list, function(a, b) return a > b end)
"""
TCL = """
proc work {} {
    for {set i 0} {$i < 100000} {incr i} {dict incr d [expr {$i * 31 % 1009}] [string length $i]}
}
work
"""
M4 = "define(f, `ifelse(eval($1 < 2), 1, $1, `eval(f(decr($1)) + f(eval($1 - 2)))')')f(19)"
BASH = 'for ((i = 0; i < 12000; i++)); do s="a${i}b"; n=$((n + ${#s})); a[i % 99]=${s/1/x}; done'
DASH = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); case $i in *7) s=${i%7};; esac; done"
RUBY = """
totals = Hash.new(0)
(1..150000).each { |i| totals[(i * 7919 % 1009).to_s] += i.digits.sum }
totals.sort_by { |key, total| [total, key] }
"""
PHP = """
function steps($n) { for ($k = 0; $n > 1; $k++) $n = $n % 2 ? 3 * $n + 1 : $n >> 1; return $k; }
for ($i = 1; $i < 15000; $i++) $found["n$i"] = steps($i);
asort($found);
"""
LINEAR_PROGRAM = """
param n := 160; var x{1..n} >= 0;
maximize gain: sum{j in 1..n} Uniform(1, 9) * x[j];
s.t. limit{i in 1..n}: sum{j in 1..n} Uniform(0, 9) * x[j] <= Uniform(500, 900);
end;
"""
C_FUNCTION = """int f{0}(int *p, int n) {{ int s = {1};
  for (int i = 0; i < n; i++) s += p[i] > {2} ? p[i] * {3} : s >> 1;
  return s; }}
"""
GO_FUNCTION = """func f{0}(p []int) int {{ s := {1}
  for _, v := range p {{ if v > {2} {{ s += v*{3} }} else {{ s >>= 1 }} }}
  return s }}
"""
OCAML_FUNCTION = """let rec f{0} s = function
  | [] -> s + {1} | v :: r -> f{0} (if v > {2} then s + v * {3} else s asr 1) r
"""
ASSEMBLY_FUNCTION = """f{0}: movl ${1}, %eax
1: cmpl ${2}, (%rdi); jle 2f; imull ${3}, (%rdi), %edx; addl %edx, %eax
2: addq $4, %rdi; decl %esi; jnz 1b; ret
"""

# The model's errors on these were studied, and it was changed to lessen them.
STUDIED = {
    "gzip": ("gzip", "-6", "-c", words(120)),
    "bzip2": ("bzip2", "-c", words(100)),
    "xz": ("xz", "-3", "-T1", "-c", words(50)),
    "zstd": ("zstd", "-7", "--single-thread", "--no-asyncio", "-c", words(400)),
    "sort": ("sort", "--parallel=1", words(800)),
    "sha256sum": ("sha256sum", words(1500)),
    "md5sum": ("md5sum", words(3000)),
    "b2sum": ("b2sum", words(3000)),
    "base64": ("base64", words(3000)),
    "wc": ("wc", "-w", words(1500)),
    "grep": ("grep", "-cE", "(ta|sh)[a-m]+ .*[xyz]$", words(3000)),
    "sed": ("sed", "-E", r"s/([aeiou])([a-z])/\2\1/g", words(50)),
    "awk": ("awk", "{for (i = 1; i <= NF; i++) n[$i] += length($i)}", words(400)),
    "bc": ("bc", "-l", written("pi.bc", "scale = 600; 4 * a(1)\n")),
    "sqlite3": ("sqlite3", ":memory:", QUERY),
    "gcc": ("gcc", "-O2", "-S", "-o", "-", functions("code.c", 10, C_FUNCTION)),
    "python, dicts": (*PYTHON, COUNT_WORDS, words(120)),
    "python, objects": (*PYTHON, CALL_METHODS),
    "perl, hashes": ("perl", "-ne", "$n{lc $_}++ for split", words(300)),
    "perl, patterns": ("perl", "-pe", r"s/\b(\w)(\w+)/\u$1$2/g", words(100)),
    "lz4": ("lz4", "-9", "-c", words(200)),
    "gunzip": ("gzip", "-dc", packed("gzip", 1000)),
    "bunzip2": ("bzip2", "-dc", packed("bzip2", 100)),
    "unxz": ("xz", "-dc", packed("xz", 400)),
    "sha1sum": ("sha1sum", words(3000)),
    "openssl, SHA-3": ("openssl", "sha3-256", words(3000)),
    "openssl, primes": ("openssl", "prime", str(2**1279 - 1)),
    "factor": ("factor", str(2**101 - 1)),
    "diff": ("diff", "-i", words(1000), words(1000, step=3)),
    "jq": ("jq", 'map(.tags | sort | join("-")) | unique | length', written("j", records)),
    "lua": ("lua5.4", "-e", LUA),
    "tcl": ("tclsh", written("work.tcl", TCL)),
    "m4": ("m4", written("fibonacci.m4", M4)),
    "bash": ("bash", "-c", BASH),
    "python, json": (*PYTHON, ROUND_TRIPS, written("j", records)),
    "as": ("as", "-o", written("code.o", ""), functions("code.s", 3000, ASSEMBLY_FUNCTION)),
    "gofmt": ("gofmt", functions("code.go", 700, GO_FUNCTION, "package p\n")),
    "ocamlc": ("ocamlc.opt", "-i", functions("code.ml", 500, OCAML_FUNCTION)),
}
# These had no part in shaping the model. Move one up before you look into its error.
HELD_OUT = {
    "brotli": ("brotli", "-q", "6", "-c", words(150)),
    "flac": ("flac", "-8", "-s", "-c", sound(12)),
    "lame": ("lame", "--quiet", sound(3), "-"),
    "cjpeg": ("cjpeg", "-progressive", picture),
    "glpsol": ("glpsol", "--math", written("blend.mod", LINEAR_PROGRAM)),
    "minisat": ("minisat", written("random.cnf", clauses)),
    "ruby": ("ruby", "--disable-gems", "-e", RUBY),
    "php": ("php", "-n", "-r", PHP),
    "dash": ("dash", "-c", DASH),
    "xmllint": ("xmllint", "--xpath", "count(//w[. > 'm'])", written("words.xml", markup)),
    "objdump": ("objdump", "-d", shutil.which("sort")),
    "clang-format": ("clang-format", functions("format.c", 60, C_FUNCTION)),
    "sha512sum": ("sha512sum", words(3000)),
    "fmt": ("fmt", words(500)),
    "tsort": ("tsort", written("edges", edges)),
}
