"""A small network with each of MMDeploy's TensorRT nodes, exported as MMDeploy does: traced, at opset 11.

Run eagerly, each node is computed by PyTorch, torchvision or a plain loop.
"""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor

import torch
import torchvision
from torch.nn import functional

torch.set_num_threads(1)

STRIDES = [2.0, 4.0]
FINEST = 8
KEEP = 12
SELECTION = {"num_classes_i": 3, "background_label_id_i": -1, "iou_threshold_f": 0.3, "score_threshold_f": 0.2}
SELECTION |= {"topk_i": 30, "keep_topk_i": KEEP, "is_normalized_i": False, "clip_boxes_i": False}


def node(name, reference, *inputs, **attributes):
    class Exported(torch.autograd.Function):
        @staticmethod
        def forward(_, *tensors):
            with ThreadPoolExecutor(1) as untraced:  # Tracing the plain loops would take long.
                return untraced.submit(reference, *tensors).result()

        @staticmethod
        def symbolic(graph, *values):
            return graph.op(name, *values, **attributes)

    return Exported.apply(*inputs)


def grid_priors(base, rows, columns):
    y, x = torch.meshgrid(torch.arange(len(rows)) * 4, torch.arange(len(columns)) * 4, indexing="ij")
    return (torch.stack([x, y, x, y], -1).reshape(-1, 1, 4) + base).reshape(-1, 4)


def gather_topk(x, indices):
    return node("mmdeploy::GatherTopk", lambda x, i: x[torch.arange(len(x))[:, None], i], x, indices)


def attention(q, k, v, mask):
    weights = (q @ k.transpose(1, 2) / math.sqrt(q.shape[2]) + mask).softmax(-1)
    return weights @ v, weights


def upright_iou(a, b):
    return float(torchvision.ops.box_iou(torch.tensor([a]), torch.tensor([b])))


def rotated_iou(a, b):
    def corners(x, y, w, h, angle):
        turn = complex(math.cos(angle), math.sin(angle))
        return [complex(x, y) + complex(u * w, v * h) * turn / 2 for u, v in ((-1, -1), (1, -1), (1, 1), (-1, 1))]

    def edges(polygon):
        return zip(polygon, polygon[1:] + polygon[:1], strict=True)

    rest = corners(*a)
    for start, end in edges(corners(*b)):
        inside = []
        for p, q in edges(rest):
            s, t = ((p - start) / (end - start)).imag, ((q - start) / (end - start)).imag
            inside += ([p] if s >= 0 else []) + ([p + (q - p) * s / (s - t)] if s * t < 0 else [])
        rest = inside
    shared = sum((p.conjugate() * q).imag for p, q in edges(rest)) / 2
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def nms(name, iou, boxes, scores, **attributes):
    def select(boxes, scores):
        dets = torch.zeros(len(boxes), KEEP, boxes.shape[-1] + 1)
        labels = torch.full((len(boxes), KEEP), -1, dtype=torch.int32)
        for image, (rows, table) in enumerate(zip(boxes[:, :, 0].tolist(), scores.tolist(), strict=True)):
            found = []
            for label in range(3):
                for score, box in sorted(zip((row[label] for row in table), rows, strict=True), reverse=True)[:30]:
                    if score > 0.2 and all(iou(other, box) <= 0.3 for _, own, other in found if own == label):
                        found.append((score, label, box))
            for slot, (score, label, box) in enumerate(sorted(found, reverse=True)[:KEEP]):
                dets[image, slot], labels[image, slot] = torch.tensor([*box, score]), label
        return dets, labels

    return node(name, select, boxes[:, :, None], scores, outputs=2, **SELECTION, **attributes)


def level_of(area):
    return torch.floor(torch.log2(area.sqrt() / FINEST + 1e-6)).clamp(0, 1).long()


def align_levels(rois, *maps):
    each = torch.stack(
        [torchvision.ops.roi_align(x, rois, 3, 1 / s, 0, True) for x, s in zip(maps, STRIDES, strict=True)]
    )
    return each[level_of((rois[:, 3:] - rois[:, 1:3]).prod(1)), torch.arange(len(rois))]


def align_rotated(rois, *maps):
    pooled = []
    for (image, x, y, w, h, angle), level in zip(rois.tolist(), level_of(rois[:, 3] * rois[:, 4]), strict=True):
        features, stride = maps[level][int(image)], STRIDES[level]
        steps = (torch.arange(6) + 0.5) / 6 - 0.5
        v, u = torch.meshgrid(steps * max(h / stride, 1), steps * max(w / stride, 1), indexing="ij")
        c, s = math.cos(angle), math.sin(angle)
        places = torch.stack([x / stride + u * c - v * s, y / stride + u * s + v * c], -1)
        size = torch.tensor([features.shape[2], features.shape[1]])
        samples = functional.grid_sample(features[None], (places * 2 / size - 1)[None], "bilinear", "border", False)
        pooled.append(functional.avg_pool2d(samples[0] * ((places >= -0.5) & (places <= size + 0.5)).all(-1), 2))
    return torch.stack(pooled)


def with_images(boxes):
    images = torch.arange(boxes.shape[0]).float().view(-1, 1, 1).expand(-1, KEEP, 1)
    return torch.cat([images, boxes], -1).flatten(0, 1)


class TwoStage(torch.nn.Module):
    OUTPUTS = (
        "dets",
        "labels",
        "rotated",
        "rotated_labels",
        "pooled",
        "turned",
        "single",
        "mixed",
        "weights",
        "zoomed",
    )

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem, self.down = torch.nn.Conv2d(3, 8, 2, 2), torch.nn.Conv2d(8, 8, 2, 2)
        self.head = torch.nn.Conv2d(8, 16, 1)
        self.register_buffer("base", torch.tensor([[-4.0, -3, 4, 3], [-9, -10, 9, 10]]))
        self.register_buffer("mask", torch.randn(KEEP, KEEP))
        self.requires_grad_(False)

    def forward(self, image):
        fine = self.stem(image)
        groups = fine.reshape(fine.shape[0], 2, -1)
        standardize = lambda x, w, b: functional.instance_norm(x, weight=w, bias=b)  # noqa: E731
        groups = node(
            "mmdeploy::TRTInstanceNormalization", standardize, groups, torch.ones(2), torch.zeros(2), epsilon_f=1e-5
        )
        fine = groups.reshape(fine.shape)
        coarse = self.down(fine)

        rows, columns = (torch.zeros(coarse.shape[axis], dtype=torch.long) for axis in (2, 3))
        priors = node("mmdeploy::GridPriorsTRT", grid_priors, self.base, rows, columns, stride_h_i=4, stride_w_i=4)
        records = self.head(coarse).permute(0, 2, 3, 1).reshape(image.shape[0], -1, 8)
        best = records[..., 5:].max(-1)[0].topk(40)[1]
        boxes, records = gather_topk(priors + records[..., :4], best), gather_topk(records, best)
        scores = records[..., 5:].sigmoid()
        dets, labels = nms("mmdeploy::TRTBatchedNMS", upright_iou, boxes, scores, return_index_i=False)
        obliques = torch.cat([boxes[..., :2], boxes[..., 2:] - boxes[..., :2], records[..., 4:5]], -1)
        rotated, rotated_labels = nms("mmdeploy::TRTBatchedRotatedNMS", rotated_iou, obliques, scores)

        bins = {"output_height_i": 3, "output_width_i": 3, "aligned_i": True}
        levels = bins | {"roi_scale_factor_f": 1.0, "finest_scale_i": FINEST, "featmap_strides_f": STRIDES}
        rois = with_images(dets[..., :4])
        pooled = node(
            "mmdeploy::MMCVMultiLevelRoiAlign",
            align_levels,
            rois,
            fine,
            coarse,
            pool_mode_i=1,
            sampling_ratio_i=0,
            **levels,
        )
        turned = node(
            "mmdeploy::MMCVMultiLevelRotatedRoiAlign",
            align_rotated,
            with_images(rotated[..., :5]),
            fine,
            coarse,
            clockwise_i=True,
            sampling_ratio_i=2,
            **levels,
        )
        single = node(
            "mmcv::MMCVRoiAlign",
            lambda x, r: torchvision.ops.roi_align(x, r, 3, 0.5, 2, True),
            fine,
            rois,
            spatial_scale_f=0.5,
            sampling_ratio_i=2,
            mode_s="avg",
            **bins,
        )

        queries = pooled.mean((2, 3)).reshape(-1, KEEP, 8)
        mixed, weights = node(
            "mmdeploy::ScaledDotProductAttentionTRT", attention, queries, queries * 2, queries + 1, self.mask, outputs=2
        )

        flow = coarse[:, :2].permute(0, 2, 3, 1)
        zoomed = node(
            "mmdeploy::grid_sampler",
            lambda x, g: functional.grid_sample(x, g, "bilinear", "border", False),
            fine,
            flow,
            interpolation_mode_i=0,
            padding_mode_i=1,
            align_corners_i=False,
        )
        for factors in ([1.5, 0.75], [2.0, 2.0]):
            zoomed = bicubic(zoomed, factors)
        return dets, labels, rotated, rotated_labels, pooled, turned, single, mixed, weights, zoomed


def bicubic(x, factors):
    def interpolate(x):
        return functional.interpolate(x, scale_factor=factors, mode="bicubic", align_corners=False)

    return node("mmdeploy::TRTBicubicInterpolate", interpolate, x, scale_factor_f=factors, align_corners_i=False)


def export(model, image, path, dynamic):
    axes = {"input": {0: "batch", 2: "height", 3: "width"}} | {name: {0: f"{name}_rows"} for name in model.OUTPUTS}
    axes["zoomed"] |= {2: "zoomed_height", 3: "zoomed_width"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            image,
            path,
            dynamo=False,
            opset_version=11,
            input_names=["input"],
            output_names=list(model.OUTPUTS),
            dynamic_axes=axes if dynamic else None,
        )
