"""libopgraft's public symbol version holds what the public headers declare, as Clang reads them, and nothing else."""

import subprocess
from collections import defaultdict

import pytest
from support import BUILD, ROOT, cli


def output(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture(scope="module")
def exported():
    """The public symbols, the private ones, and any others."""
    by_version = defaultdict(set)
    for line in output("nm", "--dynamic", "--defined-only", BUILD / "lib/libopgraft.so").splitlines():
        _, kind, symbol = line.split()
        name, _, version = symbol.partition("@@")
        if kind != "A":
            by_version[version].add(name)
    release = cli("--version").stdout.split()[1]
    public = by_version.pop(f"OPGRAFT_{release.rpartition('.')[0]}")
    return public, by_version.pop(f"OPGRAFT_PRIVATE_{release}"), dict(by_version)


def has_code_to_call(cursor):
    return not (cursor.is_default_method() or cursor.is_pure_virtual_method() or "Impl" in cursor.displayname)


def declared_functions():
    """The mangled names of those that a program cannot compile for itself."""
    clang = pytest.importorskip("clang.cindex")
    kinds = clang.CursorKind
    callable_kinds = kinds.FUNCTION_DECL, kinds.CXX_METHOD, kinds.CONSTRUCTOR, kinds.DESTRUCTOR
    headers = [path for path in ROOT.glob("include/opgraft/*.hpp") if path.name != "op.hpp"]  # The kit is static.
    source = "".join(f'#include "{header}"\n' for header in headers)
    options = ["-std=c++20", f"-I{ROOT / 'include'}", "-isystem", output("c++", "-print-file-name=include").strip()]
    unit = clang.Index.create().parse("api.cpp", options, [("api.cpp", source)])

    def functions(scope):
        for cursor in scope.get_children():
            if cursor.kind in (kinds.NAMESPACE, kinds.CLASS_DECL, kinds.STRUCT_DECL):
                yield from functions(cursor)
            elif cursor.kind in callable_kinds and cursor.get_definition() is None and has_code_to_call(cursor):
                yield cursor.mangled_name

    ours = [cursor for cursor in unit.cursor.get_children() if cursor.spelling == "opgraft"]
    return {name for namespace in ours for name in functions(namespace)}


def demangled(names):
    """This also joins the several symbols of one constructor."""
    return set(output("c++filt", "", *names).splitlines()) - {""}


def test_the_public_version_is_the_public_api(exported):
    declared = demangled(declared_functions())
    assert "opgraft::Detector::max_batch() const" in declared
    assert demangled(exported[0]) == declared


def test_nothing_of_a_dependency_is_exported(exported):
    _, private, others = exported
    assert not others
    for name in demangled(private):
        assert name.rpartition(" for ")[2].startswith("opgraft::"), name


def test_a_users_program_needs_no_private_symbol():
    assert "OPGRAFT_PRIVATE" in output("readelf", "--version-info", BUILD / "bin/opgraft")
    for example in "build_and_infer", "collapse":
        needs = output("readelf", "--version-info", BUILD / "examples" / example)
        assert "OPGRAFT_" in needs
        assert "OPGRAFT_PRIVATE" not in needs
