"""Times opgraft's operators beside their peers and checks their answers. docs/operator-speed.md has the method."""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import torch
from common.jobs import LIBRARIES
from common.timing import time_on_gpu

from operators import attention, convolution, detection, fourier, indexing, models, sampling
from operators.comparison import Comparison, bytes_of

FAMILIES: dict[str, Callable[[], Iterator[Comparison]]] = {
    "attention-decoder": attention.decoder,
    "attention-encoder": attention.encoder,
    "deformable-conv": convolution.deformable,
    "grid-sample": sampling.grid_sample,
    "resize": sampling.resize,
    "sort": indexing.sort,
    "top-k": indexing.top_k,
    "scatter": indexing.scatter,
    "dft": fourier.real_2d,
    "scan": models.selective_scan,
    "bev-pool": models.bev_pool,
    "dcn": models.dcn,
    "pyramid": detection.pyramid,
    "rotated-nms": detection.rotated_nms,
}
ROUNDS = 11
HEADER = """\
| Work | opgraft, µs | Peer | Peer, µs | Speed-up | Target | Spread | Error | Bandwidth |
| --- | ---: | --- | ---: | ---: | ---: | ---: | ---: | ---: |"""


def copy_bandwidth() -> float:
    """Bytes read and written in a microsecond, by a copy far larger than the cache."""
    source, target = torch.rand(2, 1 << 27)
    times = time_on_gpu({"copy": lambda: torch.neg(source, out=target)})
    return bytes_of(source, target) / times["copy"]["median"]


def table_lines(row: Comparison, bandwidth: float) -> Iterator[str]:
    times = time_on_gpu({"opgraft": row.ours} | {name: peer.work for name, peer in row.peers.items()}, ROUNDS)
    ours = times["opgraft"]["median"]
    for place, (name, peer) in enumerate(row.peers.items()):
        theirs = times[name]["median"]
        spread = max((each["p90"] - each["p10"]) / each["median"] for each in (times["opgraft"], times[name]))
        target = "" if peer.target is None else f"{peer.target:.3g}" + (", missed" * (theirs < peer.target * ours))
        error = f"{row.error:.1e}" + ("" if row.error <= row.tolerance else " WRONG")
        cells = [
            row.title if place == 0 else "",
            f"{ours:.1f}" if place == 0 else "",
            name,
            f"{theirs:.1f}",
            f"{theirs / ours:.2f}",
            target,
            f"{spread:.0%}",
            error + ("" if peer.error is None else f" (peer {peer.error:.1e})"),
            f"{row.least_bytes / ours / bandwidth:.0%}" if row.least_bytes and place == 0 else "",
        ]
        yield f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python bench/operators", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--untimed", action="store_true", help="check each answer and no more, as under a profiler")
    parser.add_argument("--plugin", action="append", default=[], help="another build of some of the operators")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this needs a GPU and PyTorch with CUDA")
    torch.set_default_device("cuda")
    LIBRARIES.extend(arguments.plugin)

    if not arguments.untimed:
        bandwidth = copy_bandwidth()
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; a copy moves {bandwidth / 1e6:.2f} TB/s.")
        print(f"\n{HEADER}")
    all_right = True
    for family in arguments.only:
        torch.manual_seed(0)
        for row in FAMILIES[family]():
            all_right &= row.error <= row.tolerance
            lines = [f"{row.title}: error {row.error:.1e}"] if arguments.untimed else table_lines(row, bandwidth)
            print("\n".join(lines), flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
