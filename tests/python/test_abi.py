"""The generated ctypes declarations, and the loading of the library."""

import ctypes
import re
import runpy
import subprocess
from pathlib import Path

import pytest

import nncore
from nncore import _abi, _library
from nncore._structs import declare_struct

SCALAR_NAMES = {"c": "char", "b": "signed char", "B": "unsigned char", "f": "float", "d": "double"}
SCALAR_NAMES |= {"h": "short", "H": "unsigned short", "i": "int", "I": "unsigned"}
SCALAR_NAMES |= {"l": "long", "L": "unsigned long", "q": "long long", "Q": "unsigned long long"}
SCALAR_NAMES |= {"z": "char *", "P": "void *"}
# ctypes has no const qualifier.
PRELUDE = "#include <stddef.h>\n#include <stdint.h>\n#define const\n"


def format_type(c_type):
    if c_type is None:
        return "void"
    if issubclass(c_type, ctypes.Structure):
        return c_type.__name__
    if issubclass(c_type, ctypes._CFuncPtr):
        return f"__typeof__({format_signature(c_type._restype_, *c_type._argtypes_)}) *"
    if issubclass(c_type, ctypes.Array):
        return f"__typeof__({format_type(c_type._type_)}[{c_type._length_}])"
    if isinstance(c_type._type_, str):
        return SCALAR_NAMES[c_type._type_]
    return format_type(c_type._type_) + " *"


def format_signature(result_type, *parameter_types):
    return f"{format_type(result_type)} ({', '.join(map(format_type, parameter_types)) or 'void'})"


def format_type_check(expression, type_name):
    return f"__builtin_types_compatible_p(__typeof__({expression}), {type_name})"


def generate_struct_assertions(struct):
    name = struct.__name__
    yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
    for field, field_type in struct._fields_:
        yield f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
        yield format_type_check(f"(({name} *)0)->{field}", format_type(field_type))


def generate_assertions():
    for name, value in vars(_abi).items():
        if name.startswith("NN_") and isinstance(value, int):
            yield f"{name} == {value}"
        elif name.startswith("nn_") and getattr(value, "_fields_", None):
            yield from generate_struct_assertions(value)
    for name, prototype in _abi.PROTOTYPES.items():
        yield format_type_check(name, format_signature(*prototype))


def compile_assertions(root, assertions):
    """Returns the compiler's diagnostics, or "" if every assertion holds."""
    source = PRELUDE + "".join(f'#include "{h}"\n' for h in root.glob("include/nncore/*.h"))
    source += "".join(f'_Static_assert({a}, "{a}");\n' for a in assertions)
    command = ["cc", "-std=gnu11", "-fsyntax-only", "-xc", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    return result.stderr if result.returncode else ""


def test_generate_module_matches_committed_file(root):
    generate_module = runpy.run_path(str(root / "src/python/generate_abi.py"))["generate_module"]
    is_current = generate_module() == Path(_abi.__file__).read_text()
    assert is_current, "src/python/nncore/_abi.py is stale: run `make python-abi`"


def test_declarations_match_headers(root):
    assert compile_assertions(root, generate_assertions()) == ""


def test_compile_assertions_rejects_wrong_prototype(root):
    signature = format_signature(ctypes.c_int32, ctypes.POINTER(_abi.nn_net))
    assert "static" in compile_assertions(root, [format_type_check("nn_net_inputs", signature)])


def test_compile_assertions_rejects_wrong_field(root):
    struct = declare_struct("nn_setting")
    struct._fields_ = [("name", ctypes.c_char_p), ("value", ctypes.c_uint32)]
    assert "static" in compile_assertions(root, generate_struct_assertions(struct))


def test_called_functions_are_declared():
    sources = "".join(path.read_text() for path in Path(nncore.__file__).parent.rglob("*.py"))
    assert set(re.findall(r"lib\.(nn_\w+)", sources)) <= set(_abi.PROTOTYPES)


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("1.2.9", r"is version 1\.2\.9, but this package requires 1\.3 or a later 1\.x"),
        ("2.3.0", r"is version 2\.3\.0"),
        ("1.4.0", "undefined symbol"),
    ],
)
def test_load_library_checks_version_before_symbols(version, message, tmp_path, monkeypatch):
    monkeypatch.setattr(_abi, "NN_VERSION_MAJOR", 1)
    monkeypatch.setattr(_abi, "NN_VERSION_MINOR", 3)
    path = str(tmp_path / "libstub.so")
    source = f'const char *nn_version(void) {{ return "{version}"; }}'
    command = ["cc", "-shared", "-fPIC", "-o", path, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    with pytest.raises(ImportError, match=message):
        _library.load_library(path)
