"""The elementwise operators beside PyTorch's, and DeformablePool beside torchvision's roi_align."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import torch
import torchvision
from common.jobs import Job, operator_job
from common.timing import Row, time_on_gpu

PRECISIONS = {"fp32": (torch.float32, 1e-4), "fp16": (torch.float16, 2e-3)}


def share_close(job: Job, expected: torch.Tensor, tolerance: float) -> float:
    job()
    return float(torch.isclose(job.outputs[0], expected, rtol=tolerance, atol=tolerance).float().mean())


def elementwise() -> Iterator[Row]:
    torch.manual_seed(0)
    for precision, (dtype, tolerance) in PRECISIONS.items():
        a, b, y = torch.randn(3, 1 << 26, dtype=dtype, device="cuda")
        for work, ours, theirs in (
            ("SiLU", operator_job("MYSELU", {}, [a], [y]), partial(torch.nn.functional.silu, a)),
            ("add", operator_job("Test_Add_TRT", {"alpha": 0.0}, [a, b], [y]), partial(torch.add, a, b)),
        ):
            yield {
                "work": f"{work} of 2^26 elements",
                "setting": precision,
                "times": time_on_gpu({"opgraft": ours, "PyTorch": theirs}),
                "agreement": {"PyTorch": share_close(ours, theirs(), tolerance)},
            }


def random_rois(count: int, images: int, width: int, height: int) -> torch.Tensor:
    sizes = 16 + 216 * torch.rand(count, 2)
    corners = torch.rand(count, 2) * (torch.tensor([width, height]) - sizes)
    return torch.cat([torch.randint(images, (count, 1)), corners, corners + sizes], dim=1)


def deformable_pool() -> Iterator[Row]:
    """Only opgraft gets offsets. With them at zero the two compute the same, which is what is compared."""
    torch.manual_seed(0)
    for (shape, stride, count), ratio in product((((2, 256, 200, 304), 4, 1000), ((1, 256, 50, 76), 16, 300)), (0, 2)):
        features = torch.randn(shape, device="cuda")
        rois = random_rois(count, shape[0], shape[3] * stride, shape[2] * stride).cuda()
        offsets = torch.randn(count, 2, 7, 7, device="cuda")
        attributes = {"spatial_scale": 1 / stride, "sampling_ratio": ratio}
        pooled = torch.empty(count, shape[1], 7, 7, device="cuda")
        ours = operator_job("DeformablePoolPluginDynamic", attributes, [features, rois, offsets], [pooled])
        theirs = partial(torchvision.ops.roi_align, features, rois, 7, 1 / stride, ratio, aligned=True)
        times = time_on_gpu({"opgraft": ours, "torchvision": theirs})
        offsets.zero_()
        yield {
            "work": f"{'x'.join(map(str, shape))}, {count} RoIs",
            "setting": f"sampling_ratio {ratio}",
            "times": times,
            "agreement": {"torchvision": share_close(ours, theirs(), PRECISIONS["fp32"][1])},
        }
