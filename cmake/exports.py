"""Writes libopgraft's version script, from its objects and the public headers.

A symbol is public if the headers declare it and every type in its signature. The rest of the namespace, which the
command, the worker, the backend, the bindings and the tests use, gets a private version that names the exact release.
Nothing else is exported, so that our ONNX never meets another.
"""

import argparse
import re
import subprocess
from pathlib import Path

SCRIPT = """\
OPGRAFT_PRIVATE_{release} {{
  global:
    extern "C++" {{ opgraft::*; typeinfo?for?opgraft::*; typeinfo?name?for?opgraft::*; vtable?for?opgraft::*; }};
  local: *;
}};
OPGRAFT_{series} {{
  global:
{symbols}
}};
"""
# clang-format starts whatever a namespace declares in the first column.
NAMESPACE = re.compile(r"^namespace ([\w:]+) \{$(.*?)^\}  // namespace \1$", re.MULTILINE | re.DOTALL)
TYPE = re.compile(r"^(?:class|struct|enum class) (?:\[\[\w+\]\] )?(\w+)", re.MULTILINE)
FUNCTION = re.compile(r"^(?=[\w\[])[^(=\n]*?(\w+)\(", re.MULTILINE)
OURS = re.compile(r"((typeinfo|typeinfo name|vtable) for )?opgraft::")
QUALIFIED_NAME = re.compile(r"\w+(?:::\w+)+")


def declared_names(headers: Path) -> set[str]:
    names = set()
    for header in headers.glob("*.hpp"):
        for namespace, body in NAMESPACE.findall(header.read_text(encoding="utf-8")):
            names |= {f"{namespace}::{name}" for name in TYPE.findall(body) + FUNCTION.findall(body)}
    return names


def is_public(signature: str, declared: set[str]) -> bool:
    def is_declared(name: str) -> bool:
        parts = name.split("::")
        scopes = {"::".join(parts[:count]) for count in range(1, len(parts) + 1)}
        return name.startswith("std::") or ("Impl" not in parts and not scopes.isdisjoint(declared))

    return bool(OURS.match(signature)) and all(map(is_declared, QUALIFIED_NAME.findall(signature)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+")
    parser.add_argument("--headers", type=Path, required=True)
    parser.add_argument("--nm", required=True)
    parser.add_argument("--release", required=True)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()

    def strong_symbols(*options: str) -> list[str]:
        """A program has its own copy of each weak one."""
        command = [arguments.nm, "--defined-only", "--extern-only", "--no-sort", *options, *arguments.objects]
        return re.findall(r"^\w+ [TDRB] (.+)$", subprocess.check_output(command, text=True), re.MULTILINE)

    declared = declared_names(arguments.headers)
    pairs = zip(strong_symbols(), strong_symbols("--demangle"), strict=True)
    public = sorted(f"    {symbol};  # {signature}" for symbol, signature in pairs if is_public(signature, declared))
    series = arguments.release.rpartition(".")[0]
    arguments.output.write_text(SCRIPT.format(release=arguments.release, series=series, symbols="\n".join(public)))


if __name__ == "__main__":
    main()
