"""NMS alone: opgraft's drop-in operators beside NVIDIA's plugins, and Detect on a network's heads."""

from collections.abc import Iterator
from itertools import product

import torch
from agreement import identical, share_in_common
from common.jobs import Attributes, Job, nms_job, to_hwc8
from common.timing import Row, Work, time_on_gpu
from models import PHOTOS, SETTINGS, SIZE, Network, Setting, to_corners

TYPES = {"fp32": torch.float32, "fp16": torch.float16}


def plugins(setting: Setting, rows: int, classes: int) -> dict[str, tuple[str, Attributes]]:
    batched = {"shareLocation": 1, "backgroundLabelId": -1, "numClasses": classes, "isNormalized": 1, "clipBoxes": 0}
    batched |= {"topK": min(1000, rows), "keepTopK": setting.keep}
    efficient = {"background_class": -1, "score_activation": 0, "box_coding": 0, "max_output_boxes": setting.keep}
    return {
        "BatchedNMS": (
            "BatchedNMSDynamic_TRT",
            batched | {"scoreThreshold": setting.score, "iouThreshold": setting.iou},
        ),
        "EfficientNMS": (
            "EfficientNMS_TRT",
            efficient | {"score_threshold": setting.score, "iou_threshold": setting.iou},
        ),
    }


def equals_cpu(job: Job, name: str, attributes: Attributes, keep: int) -> bool:
    on_cpu = nms_job(name, attributes, [tensor.cpu().contiguous() for tensor in job.inputs], keep)
    on_cpu()
    return identical(job.outputs, on_cpu.outputs)


def compare(work: str, setting: Setting, boxes: torch.Tensor, scores: torch.Tensor, *, tied: bool = False) -> Row:
    """`tied` says that the answer hangs on the order of equal scores, which NVIDIA's EfficientNMS leaves to chance."""
    operators = plugins(setting, *scores.shape[1:])
    jobs = {
        f"{maker} {title}": nms_job(name, attributes, [boxes, scores], setting.keep, nvidia=maker == "NVIDIA")
        for maker in ("opgraft", "NVIDIA")
        for title, (name, attributes) in operators.items()
    }
    contenders: dict[str, Work] = {**jobs, "one read": scores.max}
    row: Row = {"work": work, "setting": setting.name, "times": time_on_gpu(contenders)}
    row["candidates"] = round(int((scores > setting.score).sum()) / len(scores))
    row["workspace"] = {title: job.workspace // len(scores) for title, job in jobs.items()}
    row["agreement"] = {
        title: share_in_common(jobs[f"opgraft {title}"].outputs, jobs[f"NVIDIA {title}"].outputs)
        for title in operators
        if not (tied and title == "EfficientNMS")
    }
    row["equals_cpu"] = all(
        equals_cpu(jobs[f"opgraft {title}"], *operator, setting.keep) for title, operator in operators.items()
    )
    return row


def drop_ins(yolov5: Network) -> Iterator[Row]:
    boxes, scores = yolov5.boxes_and_scores()
    for batch, (precision, dtype), setting in product((1, PHOTOS), TYPES.items(), SETTINGS):
        yield compare(f"batch {batch}, {precision}", setting, boxes[:batch].to(dtype), scores[:batch].to(dtype))


def worst_cases(yolov5: Network) -> Iterator[Row]:
    boxes, scores = (tensor[:1] for tensor in yolov5.boxes_and_scores())
    torch.manual_seed(0)
    centres = torch.randint(1, 4, (1, 100_000, 1, 2)) * SIZE / 4 + torch.randn(1, 100_000, 1, 2) * 2
    crowd = to_corners(torch.cat([centres, 100 + torch.randn_like(centres) * 2], dim=-1)).cuda()
    two_classes = torch.zeros_like(scores)
    two_classes[..., :2] = 0.3 + 0.7 * torch.rand_like(scores[..., :2])
    cases = {
        "every score passes": (boxes, 0.3 + 0.7 * torch.rand_like(scores)),
        "all scores equal": (boxes, torch.full_like(scores, 0.5)),
        "all scores equal, crowded": (crowd[:, : boxes.shape[1]], torch.full_like(scores, 0.5)),
        "two classes pass, crowded": (crowd[:, : boxes.shape[1]], two_classes),
        "100,000 crowded boxes": (crowd, 0.3 + 0.7 * torch.rand(1, 100_000, 1, device="cuda")),
    }
    for (work, tensors), (precision, dtype), setting in product(cases.items(), TYPES.items(), SETTINGS):
        yield compare(f"{work}, {precision}", setting, tensors[0].to(dtype), tensors[1].to(dtype), tied=True)


def other_shapes(yolov5: Network, yolov8: Network) -> Iterator[Row]:
    boxes, scores = yolov5.boxes_and_scores()
    # Photos side by side give more boxes; other photos' scores for the same boxes give more classes.
    shifts = torch.arange(10, device="cuda").view(10, 1, 1, 1) * torch.tensor([SIZE, 0, SIZE, 0], device="cuda")
    cases = {
        "8400 x 80 (YOLOv8n)": tuple(tensor[:1] for tensor in yolov8.boxes_and_scores()),
        "25200 x 1": (boxes[:1], scores[:1, :, :1].contiguous()),
        "25200 x 1000": (boxes[:1], torch.cat(list(scores[:13]), dim=1)[None, :, :1000].contiguous()),
        "252000 x 80": ((boxes[:10] + shifts).flatten(0, 1)[None], scores[:10].flatten(0, 1)[None]),
    }
    for (work, tensors), setting in product(cases.items(), SETTINGS):
        yield compare(work, setting, tensors[0], tensors[1])


def detect(*networks: Network) -> Iterator[Row]:
    for network in networks:
        heads = [head.cuda().half() for head in network.values(list(network.detect_node.input))]
        decoded = {"box_coding": "center", "activation": "none", "distance_bins": 1, "bin_values": [0.0]}
        decoded |= {"layout": "rows", "objectness": 1} if network.has_objectness else {"layout": "columns"}
        for batch, setting in product((1, PHOTOS), SETTINGS):
            attributes = network.detect_attributes(setting)
            forms: dict[str, tuple[Attributes, list[torch.Tensor]]] = {
                "HWC8 heads": (attributes, [to_hwc8(head[:batch]) for head in heads]),
                "linear heads": (attributes, [head[:batch] for head in heads]),
                "linear heads, best class": (attributes | {"multi_label": 0}, [head[:batch] for head in heads]),
                "decoded output": (attributes | decoded, [network.decoded[:batch].cuda().half()]),
            }
            jobs = {title: nms_job("Detect", *form, setting.keep) for title, form in forms.items()}
            row: Row = {"work": f"{network.title}, batch {batch}", "setting": setting.name, "times": time_on_gpu(jobs)}
            row["equals_cpu"] = all(equals_cpu(jobs[title], "Detect", forms[title][0], setting.keep) for title in forms)
            yield row
