from support import c_program


def command():
    return [c_program("tests/bench/costs.c", "-lpapikit", "-ldl")]
