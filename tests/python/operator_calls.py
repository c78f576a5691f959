"""One call of every built-in operator, and of the sample operators that use the rest of the kit."""

import functools

import opgraft
import torch
from support import BUILD

SAMPLE_LIBRARY = BUILD / "tests/libsample_ops.so"
torch.set_num_threads(1)

_generator = torch.Generator().manual_seed(0)


def _uniform(*shape):
    return torch.rand(shape, generator=_generator)


_boxes = torch.cat([_uniform(2, 30, 2) / 2, _uniform(2, 30, 2) / 2 + 0.5], dim=2)
_scores = _uniform(2, 30, 3)
_rois = torch.tensor([[0, 1, 1, 7, 6], [1, 0.5, 2, 9, 9], [1, 3, 3, 4, 5]])
_batched = {"shareLocation": 1, "backgroundLabelId": -1, "numClasses": 3, "topK": 20, "keepTopK": 9}
_batched |= {"scoreThreshold": 0.25, "iouThreshold": 0.45}
_efficient = {"score_threshold": 0.25, "iou_threshold": 0.45, "max_output_boxes": 9, "background_class": -1}
_efficient |= {"score_activation": 0, "box_coding": 0}
_mmdeploy = {"background_label_id": -1, "num_classes": 3, "topk": 20, "keep_topk": 9, "iou_threshold": 0.45}
_heads = {"layout": "heads", "num_classes": 3, "box_coding": "yolov5", "objectness": 1, "activation": "sigmoid"}
_heads |= {"strides": [8.0, 8.0, 16.0, 16.0], "anchors": [10.0, 13.0, 30.0, 61.0], "max_detections": 9}
_levels = (_uniform(2, 8, 2, 4), torch.tensor([[2, 3], [1, 2]], dtype=torch.int32), torch.tensor([0, 6]).int())
_points = (_uniform(2, 3, 2, 2, 3, 2), _uniform(2, 3, 2, 2, 3))
_pixels, _kernel = _uniform(2, 3, 5, 4), _uniform(5, 3, 2, 2) - 0.5
_offset, _mask = _uniform(2, 8, 4, 3), _uniform(2, 4, 4, 3)
_ssd = {"shareLocation": 1, "backgroundLabelId": 0, "numClasses": 3, "topK": 20, "keepTopK": 9}
_ssd |= {"confidenceThreshold": 0.25, "nmsThreshold": 0.45}
_pyramid = [_uniform(2, 3, 10, 10), _uniform(2, 3, 5, 5)]
_extractor = {"featmap_strides": [1.0, 2.0], "finest_scale": 3.0, "output_height": 2, "output_width": 2}
_state = _uniform(1, 2, 2)
_indices = torch.tensor([[4, 0, -1], [1, 1, 2]], dtype=torch.int32)
_ranks = [torch.tensor(values).int() for values in ([7, 0, 3, 5], [1, 0, 3, 2], [4, 4, 4, 1], [0, 3], [3, 1])]
_sequence, _projection = _uniform(2, 3, 5), _uniform(2, 4, 5)
_scan = (_sequence, _sequence - 2, -_uniform(3, 4), _projection, _uniform(3, 4), _uniform(3))
_dcn = {"group": 2, "group_channels": 2, "kernel_h": 1, "pad_h": 0}

# A case's name is the operator's, with a remark after a dash.
BUILT_IN = {
    "AssembleMasks": ((_indices[:, :1].contiguous(), _boxes * 20, _scores, _pixels), {"planes": 3}),
    "Accumulate": ((_uniform(2, 5) / 4,), {"axis": 1, "reverse": 1}),
    "AlignRois": ((_uniform(2, 3, 10, 10), _rois[:, 1:].clone(), _rois[:, 0].int()), {"output_height": 2}),
    "BatchedNMS_TRT": ((_boxes[:, :, None], _scores), _batched),
    "BatchedNMSDynamic_TRT": ((_boxes[:, :, None], _scores), _batched),
    "BatchTilePlugin_TRT": ((_uniform(2, 3), _uniform(1, 2, 4, 1)), {}),
    "Bitwise": ((_indices, _indices[:1] + 1), {"operation": "xor"}),
    "DCNv4": ((_pixels, _uniform(2, 3, 5, 24)), _dcn),
    "DeformColumns": ((_uniform(2, 3, 5, 4), _uniform(2, 8, 4, 3), _uniform(2, 4, 4, 3)), {"kernel_shape": [2, 2]}),
    "DeformableAttention": ((*_levels, _uniform(2, 3, 2, 5, 2), _uniform(2, 3, 2, 5)), {"points": [2, 3]}),
    "DeformableConv": ((_pixels, _kernel, _offset, _uniform(5), _mask), {"pads": [0, 0, 0, 0]}),
    "MMCVDeformConv2d": ((_pixels, _offset, _kernel), {"padding": [0, 0, 0, 0]}),
    "MMCVModulatedDeformConv2d": ((_pixels, _offset, _mask, _kernel), {"groups": 1}),
    "MMCVMultiScaleDeformableAttention": ((*_levels, *_points), {"im2col_step": 64}),
    "ModulatedDeformConv2d_v1": ((_pixels, _offset, _mask, _kernel, _uniform(5)), {"group": 1}),
    "ModulatedDeformConv2d_v2": ((_pixels, _offset, _mask, _kernel), {"group": 1}),
    "MultiscaleDeformableAttnPlugin_TRT_v1": ((*_levels, *_points), {}),
    "MultiscaleDeformableAttnPlugin_TRT_v2": ((_levels[0], _levels[1].long(), _levels[2].long(), *_points), {}),
    "DeformablePoolPluginDynamic": ((_uniform(2, 3, 10, 10), _rois), {"out_size": [2, 3]}),
    "DeformablePoolPluginDynamic-offsets": ((_uniform(2, 3, 10, 10), _rois, _uniform(3, 2, 7, 7)), {"gamma": 0.2}),
    "Detect": (([_uniform(2, 8, 4, 4), _uniform(2, 8, 2, 2)],), _heads),
    "DetectRotated": (([_uniform(2, 30, 7), _uniform(2, 30, 1)],), {"layout": "rows", "num_classes": 3}),
    "Determinant": ((_uniform(2, 3, 3),), {}),
    "Divide": ((_uniform(2, 3), _uniform(1, 3) + 1), {}),
    "EfficientIdxNMS_TRT": ((_boxes, _scores), _efficient),
    "EfficientNMS_ONNX_TRT": ((_boxes, _scores), {"max_output_boxes_per_class": 9}),
    "EfficientNMS_TRT": ((_boxes, _scores), _efficient),
    "Fourier": ((_uniform(2, 6, 2),), {"axis": 1, "inverse": 1}),
    "GatherTopk": ((_uniform(2, 5, 3), _indices.long()), {}),
    "GridPriorsTRT": ((_uniform(3, 4), _indices[0], _indices[:, 0]), {"stride_h": 8, "stride_w": 4}),
    "GatherKept": ((_indices, [_uniform(2, 6, 2, 3)]), {"channels": 6, "strides": [8.0, 8.0], "point_size": 3}),
    "Letterbox": (((_uniform(2, 9, 7, 3) * 255).byte(),), {"width": 8, "height": 6, "mean": [1.0, 2.0, 3.0]}),
    "Nv12ToRgb": (((_uniform(6, 8) * 255).byte(), (_uniform(3, 8) * 255).byte()), {"width": 7, "orientation": 6}),
    "MMCVMultiLevelRoiAlign": ((_rois, _pyramid), _extractor),
    "MMCVMultiLevelRotatedRoiAlign": ((torch.cat([_rois, _uniform(3, 1)], dim=1), _pyramid), _extractor),
    "MMCVRoiAlign": ((_pyramid[0], _rois), {"mode": "max", "output_height": 2}),
    "MYSELU": ((_uniform(2, 5) - 0.5,), {"attr1": "naïve", "attr3": 222.0}),
    "MatrixProduct": ((_uniform(2, 3, 5), _uniform(2, 5, 4)), {}),
    "NMSDynamic_TRT": ((_uniform(2, 120, 1, 1), _uniform(2, 2, 120, 1), _scores.reshape(2, 90, 1, 1)), _ssd),
    "NormalizeRows": ((_uniform(2, 3, 5), _uniform(5), _uniform(5)), {"epsilon": 0.01}),
    "Recur": ((_uniform(3, 1, 2, 8), _uniform(1, 2, 8), _uniform(1, 3, 2), _indices[:, 0], _state, _state), {}),
    "Pool": ((_uniform(2, 3, 5, 6),), {"kernel_shape": [2, 3], "strides": [2, 2], "with_indices": 1}),
    "PoolRois": ((_uniform(2, 3, 10, 10), _rois), {"output_height": 2, "output_width": 3}),
    "ResizeAxis": ((_uniform(2, 9, 3),), {"axis": 1, "size": 4, "mode": "linear", "antialias": 1}),
    "SampleGrid": ((_uniform(2, 3, 4, 5), _uniform(2, 3, 2, 2) * 2 - 1), {"padding_mode": "border"}),
    "ScaledDotProductAttentionTRT": ((_uniform(2, 3, 4), _uniform(2, 5, 4), _uniform(2, 5, 4), _uniform(3, 5)), {}),
    "ScatterAlongAxis": ((_uniform(2, 5), _indices, _uniform(2, 3)), {"axis": 1, "reduction": "max"}),
    "ScatterElements_TRT": ((_uniform(2, 5), _indices.long(), _uniform(2, 3)), {"axis": -1, "reduction": "min"}),
    "ScatterSlices": ((_uniform(5, 2), _indices[:, :, None], _uniform(2, 3, 2)), {}),
    "SelectiveScan": (_scan, {"delta_softplus": 1, "return_last_state": 1}),
    "Sort": ((_uniform(2, 9),), {"axis": 1, "k": 4}),
    "SuppressBoxes": ((_boxes, _uniform(2, 3, 30), torch.tensor([0.45]), torch.tensor([0.25])), {"limit": 9}),
    "TRTBatchedNMS": ((_boxes[:, :, None], _scores), _mmdeploy),
    "TRTBatchedNMS-indices": ((_boxes[:, :, None], _scores), _mmdeploy | {"return_index": 1}),
    "TRTBatchedRotatedNMS": ((_uniform(2, 30, 1, 5), _scores), _mmdeploy | {"clip_boxes": 0}),
    "TRTBicubicInterpolate": ((_uniform(2, 3, 4, 5),), {"scale_factor": [1.5, 2.0]}),
    "TRTDCNv3": ((_pixels, _uniform(2, 3, 5, 12), _uniform(2, 3, 5, 6)), _dcn),
    "TRTInstanceNormalization": ((_uniform(2, 3, 5), _uniform(3), _uniform(3)), {"epsilon": 0.01}),
    "TRTScatterND": ((_uniform(5, 2), _indices[:, :, None].long(), _uniform(2, 3, 2)), {}),
    "Test_Add_TRT": ((_uniform(2, 5), _uniform(2, 5)), {"alpha": 2.5}),
    "bev_pool_v2": ((_uniform(1, 2, 2, 2), _uniform(1, 2, 2, 3), *_ranks), {"out_height": 2, "out_width": 3}),
    "grid_sampler": ((_uniform(2, 3, 4, 5), _uniform(2, 3, 2, 2) * 2 - 1), {"padding_mode": 1}),
}
SAMPLES = {
    "Join": (([_uniform(2, 3), _uniform(5)],), {}),
    "Join-count": (([_uniform(2, 3), _uniform(5)],), {"with_count": 1}),
    "Scale-gap": ((_uniform(2, 3), None, _uniform(3)), {"weights": [1.0, 2.0, 3.0]}),
    "Zoom": ((_uniform(2, 3, 4, 5),), {"scale": [2, 3]}),
}
CALLS = BUILT_IN | SAMPLES
FLOAT32_ONLY = {"AssembleMasks", "Divide", "Recur", "SelectiveScan", "SuppressBoxes"}


def operator_of(case):
    return getattr(opgraft.torch.load(None if case in BUILT_IN else SAMPLE_LIBRARY), case.partition("-")[0])


def arguments_on(case, device, dtype=torch.float32):
    dtype = torch.float32 if case in FLOAT32_ONLY else dtype
    move = functools.partial(torch.utils._pytree.tree_map_only, torch.Tensor)
    return move(lambda tensor: tensor.to(device, dtype if tensor.is_floating_point() else None), CALLS[case][0])


def leaves(tree):
    return [leaf for leaf in torch.utils._pytree.tree_leaves(tree) if leaf is not None]


class Module(torch.nn.Module):
    """Several cases side by side, with their tensors as its inputs, because each export or compilation is slow."""

    def __init__(self, cases):
        super().__init__()
        self.calls = [(operator_of(case), *CALLS[case]) for case in cases]
        self.examples = tuple(tensor.clone() for case in cases for tensor in leaves(CALLS[case][0]))

    def forward(self, *tensors):
        rest, outputs = list(tensors), []
        for operator, arguments, attributes in self.calls:
            filled = [
                None if a is None else [rest.pop(0) for _ in a] if isinstance(a, list) else rest.pop(0)
                for a in arguments
            ]
            result = operator(*filled, **attributes)
            outputs += [result] if isinstance(result, torch.Tensor) else list(result)
        return tuple(outputs)
