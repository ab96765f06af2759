"""GHC gives private functions no symbols, so their names come from the debug information."""

import json

from support import run
from support.results import note_kinds

QUEENS = """
main :: IO ()
main = print (length (boards 8))
boards :: Int -> [[Int]]
boards 0 = [[]]
boards n = [q : b | b <- boards (n - 1), q <- [1 .. 9], safe q 1 b]
safe :: Int -> Int -> [Int] -> Bool
safe _ _ [] = True
safe x d (q : l) = x /= q && x /= q + d && x /= q - d && safe x (d + 1) l
"""


def test_private_functions_are_named_or_a_note_says_how(tmp_path):
    def profile(program):
        flags = "--simulate", "-e", "TOT_INS", "--hotspots", "--json", "-"
        return json.loads(run("papikit", "stat", "-w", *flags, program).stdout.partition("\n")[2])

    (tmp_path / "Queens.hs").write_text(QUEENS)
    run("ghc", "-v0", "-O", "-g", "Queens.hs", "-o", "queens", cwd=tmp_path)
    run("objcopy", "--strip-debug", "queens", "plain", cwd=tmp_path)
    named, plain = profile(tmp_path / "queens"), profile(tmp_path / "plain")
    assert "safe" in named["functions"][0]["name"]
    assert (named["lines"][0]["line"], named["lines"][0]["file"]) == (
        9,
        str(tmp_path / "Queens.hs"),
    )
    assert "no-names" not in note_kinds(named)
    assert plain["functions"][0]["name"] != "?" or "no-names" in note_kinds(plain)
