"""Holds src/media/video/abi.hpp to the system's FFmpeg headers, or to each folder of OPGRAFT_FFMPEG_HEADERS."""

import os
import re
import subprocess

import pytest
from support import ROOT

ABI = ROOT / "src/media/video/abi.hpp"
PRELUDE = f"""
#include <cstddef>
#include "{ABI}"
extern "C" {{
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#define CUDA_VERSION  // In place of cuda.h.
using CUcontext = void*;
using CUstream = void*;
#include <libavutil/hwcontext_cuda.h>
#include <libswscale/swscale.h>
}}
namespace av = opgraft::video::av;
constexpr int release = LIBAVFORMAT_VERSION_MAJOR - av::releases[0].avformat;
static_assert(av::releases[release].avformat == LIBAVCODEC_VERSION_MAJOR);
static_assert(av::releases[release].avutil == LIBAVUTIL_VERSION_MAJOR);
static_assert(av::releases[release].swscale == LIBSWSCALE_VERSION_MAJOR);
static_assert(av::no_time == AV_NOPTS_VALUE);
"""


def assertions():
    text = ABI.read_text()
    structs = dict(re.findall(r"^struct (\w+); +// (\w+)$", text, re.MULTILINE))
    members = re.findall(r"Member<(\w+), ([^>]+)> ([a-z]+_(\w+))\{(.*)\}", text)
    constants = re.findall(r"^inline constexpr int (\w+) = .*// (.+)$", text, re.MULTILINE)
    assert len(members) + len(constants) == text.count("inline constexpr Member") + text.count("inline constexpr int ")
    for owner, kind, name, member, offsets in members:
        yield f"#if LIBAVFORMAT_VERSION_MAJOR >= {58 + offsets.count('-1')}"
        yield f"static_assert(av::{name}.offsets[release] == offsetof({structs[owner]}, {member}));"
        yield f"namespace opgraft::video::av {{ static_assert(sizeof({kind}) == sizeof({structs[owner]}::{member})); }}"
        yield "#endif"
    for name, theirs in constants:
        yield f"static_assert(av::{name} == {theirs});"


@pytest.mark.parametrize("folder", os.environ.get("OPGRAFT_FFMPEG_HEADERS", "/usr/include").split(":"))
def test_every_number_is_that_of_the_headers(folder):
    command = ["c++", "-std=c++20", "-fsyntax-only", "-w", "-I", folder, "-xc++", "-"]
    source = PRELUDE + "\n".join(assertions())
    result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if "avcodec.h: No such file" in result.stderr and "OPGRAFT_FFMPEG_HEADERS" not in os.environ:
        pytest.skip("needs FFmpeg's headers: set OPGRAFT_FFMPEG_HEADERS")
    assert result.returncode == 0, result.stderr
