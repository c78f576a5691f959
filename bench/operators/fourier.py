"""The real 2-D FFT as an export has it, a one-sided DFT of the rows and a DFT of the columns, beside PyTorch's."""

from collections.abc import Iterator
from functools import partial

import torch
from common.jobs import operator_job

from operators.comparison import Comparison, Peer, extents, relative_error, unwritten


def real_2d_of(planes: int, height: int, width: int) -> Comparison:
    x = torch.randn(planes, height, width)
    half_way, y = (unwritten(planes, height, width // 2 + 1, 2, dtype=torch.float32) for _ in range(2))
    rows = operator_job("Fourier", {"axis": 2, "onesided": 1}, [x[..., None]], [half_way])
    columns = operator_job("Fourier", {"axis": 1}, [half_way], [y])

    def ours() -> None:
        rows()
        columns()

    ours()
    error = relative_error(y, torch.view_as_real(torch.fft.rfft2(x.cpu().double())).to(y.device))
    peers = {"PyTorch": Peer(partial(torch.fft.rfft2, x), 1 / 1.2)}
    return Comparison(f"Real 2-D FFT {extents(planes, height, width)}, fp32", ours, peers, error, 2e-6)


def real_2d() -> Iterator[Comparison]:
    small = (192, 64, 64), (191, 63, 75), (191, 61, 67), (1920, 64, 64)
    for shape in (*small, (8, 224, 224), (4, 400, 400), (30, 512, 512), (2, 1024, 1024)):
        yield real_2d_of(*shape)
