"""A mistake in an operator's struct costs its author one error, which says what to write."""

import os
import re
import subprocess

import pytest
from support import ROOT

ID = 'static constexpr Id id{"test", "Op", 1};'
BODY = "float operator()(float x) const { return x; }"
SHAPE = "Shape<> shape(Shape<> x) const { return x; }"
CPU = "void cpu(Cpu, In<float>, Out<float>) const {}"
MISTAKES = {
    "NoId": (BODY, "needs `static constexpr Id id"),
    "NoDomain": ('static constexpr Id id{"", "Op", 1};' + BODY, "an Id needs a domain"),
    "Standard": ('static constexpr Id id{"test", "Relu", 1};' + BODY, "a standard ONNX operator"),
    "StandardPlugin": (
        ID + BODY + 'static constexpr std::array aliases{Alias{"Gelu", "test"}};',
        "a standard ONNX operator",
    ),
    "StandardAlias": (ID + BODY + 'static constexpr std::array aliases{Alias{"Gelu"}};', "a standard ONNX operator"),
    "Constructed": (ID + BODY + "Constructed(int);", "need no constructor arguments"),
    "NoKernel": (ID + SHAPE, "needs a const operator(), run, cpu or cuda"),
    "NotConst": (ID + SHAPE + "void cpu(Cpu, In<float>, Out<float>) {}", "a kernel is const"),
    "NoDevice": (ID + SHAPE + "void cpu(In<float>, Out<float>) const {}", "takes its device"),
    "RawPointer": (ID + SHAPE + "void cpu(Cpu, In<float>, float*) const {}", "then In<>s, then Out<>s"),
    "Reference": (ID + SHAPE + "void cpu(Cpu, In<float>, Out<float>&) const {}", "then In<>s, then Out<>s"),
    "OutputFirst": (ID + SHAPE + "void cpu(Cpu, Out<float>, In<float>) const {}", "then In<>s, then Out<>s"),
    "EarlyList": (
        ID + SHAPE + "void cpu(Cpu, Inputs<float>, In<float>, Out<float>) const {}",
        "must be the last input",
    ),
    "NoCount": (ID + SHAPE + "void cpu(Cpu, In<float>, CountedOut<float>) const {}", "need one RowCount"),
    "NothingCounted": (ID + SHAPE + "void cpu(Cpu, In<float>, Out<float>, RowCount) const {}", "need one RowCount"),
    "EarlyCount": (ID + SHAPE + "void cpu(Cpu, In<float>, RowCount, CountedOut<float>) const {}", "as the last output"),
    "CountedScalar": (ID + SHAPE + "void cpu(Cpu, In<float>, CountedOut<float, 0>, RowCount) const {}", "a first axis"),
    "LateUpdate": (ID + SHAPE + "void cpu(Cpu, In<float>, Out<float>, InOut<float>) const {}", "then Out<>s"),
    "ShapeOfUpdate": (ID + SHAPE + "void cpu(Cpu, InOut<float>) const {}", "an InOut<> keeps its shape"),
    "ManyValues": (ID + SHAPE + "void cpu(Cpu, ShapeIn<8>, Out<float>) const {}", "holds 1 to 7 values"),
    "WrongCount": (
        ID + "void cpu(Cpu, ShapeIn<2>, Out<float>) const {} Shape<> shape(Shape<1> x) const { return x; }",
        "a ShapeIn<>'s count",
    ),
    "NoShape": (ID + CPU, "needs a const shape()"),
    "OneShape": (ID + SHAPE + "void cpu(Cpu, In<float>, Out<float>, Out<float>) const {}", "Shapes for several"),
    "WrongRank": (ID + CPU + "Shape<> shape(Shape<2> x) const { return x; }", "of the kernel's rank"),
    "Doubles": (ID + SHAPE + "void cpu(Cpu, In<double>, Out<float>) const {}", "a tensor holds float, Half"),
    "Vector": (ID + BODY + 'Attr<"v", std::vector<int>> v;', "an Attr holds int"),
    "Fraction": (
        ID + CPU + 'Attr<"s", float> s; Shape<> shape(Shape<> x) const { x[0] = x[0] * s; return x; }',
        "no match for",
    ),
    "HalfExtent": (ID + CPU + "Shape<> shape(Shape<> x) const { x[0] = x[0] + Half(1); return x; }", "no match for"),
    "FractionalIndex": (
        ID + SHAPE + 'Attr<"s", float> s; void cpu(Cpu, In<float> x, Out<float> y) const { y(0) = x(1 / s); }',
        "an index is a whole number",
    ),
}


@pytest.fixture(scope="module")
def errors():
    """The compiler's errors for each struct. One run serves all, since starting it is most of the cost."""
    lines = ["#include <opgraft/op.hpp>", "using namespace opgraft::kit;"]
    for name, (members, _) in MISTAKES.items():
        lines += [f'#line 1 "{name}"', f"struct {name} {{ {members} }}; OPGRAFT_OP({name});"]
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False)
    found, current = {name: [] for name in MISTAKES}, None
    for line in result.stderr.splitlines():
        if (place := re.match(r"(\w+):1:", line)) and place[1] in found:
            current = place[1]
        if "error:" in line:
            found[current].append(line)
    return found


@pytest.mark.parametrize("name", MISTAKES)
def test_one_error_says_what_to_write(name, errors):
    assert len(errors[name]) == 1, errors[name]
    assert MISTAKES[name][1] in errors[name][0]
