from support import c_program

SLACK = 0


def command():
    return [c_program("tests/conformance/adapters/c.c", "-lpapikit", "-ldl", "-Wl,-z,now")]
