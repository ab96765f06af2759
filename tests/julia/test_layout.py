"""The package's structs and numbers, against the header."""

from julia.runtime import run_julia
from support import PREFIX, run

ASSERTIONS = r"""
using Papikit

assert(fact) = println("_Static_assert($fact, \"$fact\");")

println("#include <papikit.h>\n#include <stddef.h>")
for name in filter(startswith("papikit_") ∘ String, names(Papikit; all = true))
    type = getglobal(Papikit, name)
    assert("sizeof($name) == $(sizeof(type))")
    for (index, field) in enumerate(fieldnames(type))
        assert("offsetof($name, $field) == $(fieldoffset(type, index))")
        is_double = Int(fieldtype(type, index) == Float64)
        assert("_Generic((($name *)0)->$field, double: 1, default: 0) == $is_double")
    end
end
for (kind, table) in (:SCOPE => :SCOPES, :DOMAIN => :DOMAINS, :FORMAT => :FORMATS)
    for (name, number) in pairs(getglobal(Papikit, table))
        assert("PAPIKIT_$(kind)_$(uppercase(String(name))) == $number")
    end
end
for name in (:SKIP_UNAVAILABLE, :MULTIPLEX, :SPLIT_GC, :STYLE_COLOR, :STEP_DONE, :STEP_WORK)
    assert("PAPIKIT_$name == $(getglobal(Papikit, name))")
end
"""


def test_the_header_agrees():
    assertions = run_julia("--compile=min", "-e", ASSERTIONS).stdout
    assert "offsetof(papikit_value, reason)" in assertions
    run("cc", f"-I{PREFIX}/include", "-fsyntax-only", "-xc", "-", input=assertions)
