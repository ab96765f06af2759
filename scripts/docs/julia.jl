# The reference of the Julia package: its docstrings on one page. Usage: julia.jl FOLDER.

using Markdown, Papikit

# A status has its description in place of a docstring.
const STATUSES = Symbol.(instances(Papikit.Status))
const DOCSTRINGS = Dict(binding.var => docs for (binding, docs) in Docs.meta(Papikit))

docstrings(name) = [join(DOCSTRINGS[name].docs[method].text) for method in DOCSTRINGS[name].order]

is_event(name) = getglobal(Papikit, name) isa Event

public_names = setdiff(names(Papikit), STATUSES)
lacking = setdiff(public_names, keys(DOCSTRINGS))
isempty(lacking) || error("these have no docstring: ", join(lacking, ", "))

# Before Julia 1.11, `names` lacks those that are public but not exported.
is_qualified(name) = any(startswith("    Papikit.$name"), docstrings(name))
union!(public_names, filter(is_qualified, keys(DOCSTRINGS)), [:merge])
sort!(public_names; by = name -> (name != :Papikit, is_event(name), lowercase(String(name))))

function link(reference)
    label = match(r"`(.*)`", reference)[1]
    target = Symbol(chopprefix(label, "Papikit."))
    target in public_names || error("a docstring refers to $label, which is not public")
    return "[`$label`](#$target)"
end

open(joinpath(only(ARGS), "index.html"), "w") do page
    println(page, "<!doctype html>\n<meta charset=\"utf-8\">\n<title>papikit for Julia</title>")
    for name in public_names
        println(page, "<hr><h2 id=\"$name\">$name</h2>")
        for text in docstrings(name)
            linked = replace(text, r"\[`[^`]*`\]\(@ref\)" => link, r"^# "m => "### ")
            println(page, Markdown.html(Markdown.parse(linked)))
        end
    end
end
