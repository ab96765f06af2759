"""The package's structs and numbers, against the header."""

from julia.runtime import run_julia
from support import PREFIX, run

ASSERTIONS = r"""
using Papikit

assert(fact) = println("_Static_assert($fact, \"$fact\");")

println("#include <papikit.h>\n#include <stddef.h>")
for name in filter(startswith("papikit_") ∘ String, names(Papikit; all = true))
    type = getglobal(Papikit, name)
    type isa DataType || continue
    assert("sizeof($name) == $(sizeof(type))")
    for (index, field) in enumerate(fieldnames(type))
        assert("offsetof($name, $field) == $(fieldoffset(type, index))")
        is_double = Int(fieldtype(type, index) == Float64)
        assert("_Generic((($name *)0)->$field, double: 1, default: 0) == $is_double")
    end
end
for kind in (:scope, :domain, :format, :style, :step)
    for (name, number) in pairs(getglobal(Papikit, Symbol(:papikit_, kind)))
        assert(uppercase("PAPIKIT_$(kind)_$name == $number"))
    end
end
for (name, number) in pairs(Papikit.papikit_flag)
    assert(uppercase("PAPIKIT_$name == $number"))
end
"""


def test_the_header_agrees():
    assertions = run_julia("--compile=min", "-e", ASSERTIONS).stdout
    assert "offsetof(papikit_value, reason)" in assertions
    run("cc", f"-I{PREFIX}/include", "-fsyntax-only", "-xc", "-", input=assertions)
