// Every layout that is recognised. A row gives the exporter's usual form of a box; where running the graph shows
// another (corners or centres, x or y first, pixels or fractions, rows or columns), that one is read.
#include "vision/layouts/layout.hpp"

namespace opgraft::conversion {

std::span<const Layout> known_layouts() {
  using enum Stage;
  using enum Space;
  static const Strings rtdetr_marks{"GridSample", "head=rtdetr", "description=rtdetr", "description=rt-detr"};
  // clang-format off
  static const std::vector<Layout> table{
      {"YOLOv5's raw heads", heads, {"[B, A, H, W, raw objectness classes]"}, "anchor_square", "yolov5"},
      {"YOLOv5's raw heads", heads, {"[B, A raw objectness classes, H, W]"}, "anchor_square", "yolov5"},
      {"Darknet's raw heads", heads, {"[B, A, H, W, raw objectness classes]"}, "anchor_exp", "yolov3"},
      {"Darknet's raw heads", heads, {"[B, A raw objectness classes, H, W]"}, "anchor_exp", "yolov3"},
      {"YOLOX's raw heads", heads, {"[B, raw objectness classes, H, W]"}, "grid_exp", "yolox"},
      {"YOLOv8's raw heads", heads, {"[B, raw classes, H, W]"}, "distances", "yolov8"},
      {"RKNN's YOLOv8", heads, {"[B, raw, H, W]", "[B, classes, H, W]"}, "distances", "yolov8"},
      {"RKNN's YOLOv8", heads, {"[B, raw, H, W]", "[B, classes, H, W]", "[B, skip, H, W]"}, "distances", "yolov8"},

      {"YOLOv5", candidates, {"[B, N, cx cy w h objectness classes]"}, "anchor_square", "yolov5"},
      {"YOLOv5-Lite", candidates, {"[B, N, raw objectness classes]"}, "anchor_square", "yolov5-lite"},
      {"YOLOX", candidates, {"[B, N, raw objectness classes]"}, "grid_exp", "yolox"},
      {"YOLOX", candidates, {"[B, N, cx cy w h objectness classes]"}, "grid_exp", "yolox"},
      {"YOLOv6", candidates, {"[B, N, cx cy w h objectness classes]"}, "distances", "yolov6"},
      {"YOLOv8", candidates, {"[B, cx cy w h classes, N]"}, "distances", "yolov8"},
      {"YOLO-NAS", candidates, {"[B, N, x1 y1 x2 y2]", "[B, N, classes]"}, "distances", "yolo-nas"},
      {"Paddle without NMS", candidates, {"[B, N, x1 y1 x2 y2]", "[B, classes, N]"}, "distances", "", pixels, {"scale_factor"}},
      {"NanoDet", candidates, {"[B, N, classes bins]"}, "", "nanodet"},
      {"NanoDet-Plus", candidates, {"[B, N, classes bins]"}, "", "nanodet-plus"},
      {"DeepStream's YOLOv5", candidates, {"[B, N, x1 y1 x2 y2 score class]"}, "anchor_square", "yolov5"},
      {"DeepStream's YOLOX", candidates, {"[B, N, x1 y1 x2 y2 score class]"}, "grid_exp", "yolox"},
      {"DeepStream's YOLOv8", candidates, {"[B, N, x1 y1 x2 y2 score class]"}, "distances", "yolov8"},
      {"DeepStream's YOLOv5", candidates, {"[B, N, cx cy w h]", "[B, N, score]", "[B, N, class]"}, "anchor_square", "yolov5"},
      {"DeepStream's YOLOX", candidates, {"[B, N, cx cy w h]", "[B, N, score]", "[B, N, class]"}, "grid_exp", "yolox"},
      {"DeepStream's YOLOv8", candidates, {"[B, N, cx cy w h]", "[B, N, score]", "[B, N, class]"}, "distances", "yolov8"},
      {"YOLOv5-seg", candidates, {"[B, N, cx cy w h objectness classes coefficients]", "[B, prototypes, H, W]"}, "anchor_square", "yolov5"},
      {"YOLOv8-seg", candidates, {"[B, cx cy w h classes coefficients, N]", "[B, prototypes, H, W]"}, "distances", "yolov8"},
      {"YOLOv8-pose", candidates, {"[B, cx cy w h classes keypoints, N]"}, "distances", "yolov8", pixels, {"task=pose"}},
      {"YOLOv8-obb", candidates, {"[B, cx cy w h classes angle, N]"}, "distances", "yolov8", pixels, {"task=obb"}},

      {"YOLOv10", ranked, {"[B, N, x1 y1 x2 y2 score class]"}, "distances", "yolov10"},
      {"YOLO26-seg", ranked, {"[B, N, x1 y1 x2 y2 score class coefficients]", "[B, prototypes, H, W]"}, "distances", "yolo26"},
      {"YOLO26-pose", ranked, {"[B, N, x1 y1 x2 y2 score class keypoints]"}, "distances", "yolo26", pixels, {"task=pose"}},
      {"YOLO26-obb", ranked, {"[B, N, cx cy w h score class angle]"}, "distances", "yolo26", pixels, {"task=obb"}},
      {"RT-DETR", ranked, {"[B, N, cx cy w h classes]"}, "", "rtdetr", fractions, rtdetr_marks},
      {"RT-DETR", ranked, {"[B, N, cx cy w h score class]"}, "", "rtdetr", fractions, rtdetr_marks},
      {"RT-DETR", ranked, {"boxes [B, N, x1 y1 x2 y2]", "scores [B, N, score]", "labels [B, N, class]"}, "", "rtdetr", pixels, {"orig_target_sizes"}},
      {"RF-DETR", ranked, {"dets [B, N, cx cy w h]", "labels [B, N, logits]"}, "", "rfdetr", fractions},
      {"RF-DETR", ranked, {"dets [B, N, cx cy w h]", "labels [B, N, logits background]"}, "", "rfdetr", fractions},
      {"Hugging Face's RT-DETR", ranked, {"pred_boxes [B, N, cx cy w h]", "logits [B, N, logits]"}, "", "rtdetr", fractions},
      {"Hugging Face's DETR", ranked, {"pred_boxes [B, N, cx cy w h]", "logits [B, N, softmax background]"}, "", "detr", fractions},

      {"Ultralytics' NMS", suppressed, {"[B, N, x1 y1 x2 y2 score class]"}, "", "yolov8", pixels, {"task="}},
      {"Ultralytics' NMS with masks", suppressed, {"[B, N, x1 y1 x2 y2 score class coefficients]", "[B, prototypes, H, W]"}, "", "yolov8", pixels, {"task=segment"}},
      {"Ultralytics' NMS with keypoints", suppressed, {"[B, N, x1 y1 x2 y2 score class keypoints]"}, "", "yolov8", pixels, {"task=pose"}},
      {"YOLOv7's NMS", suppressed, {"[N, image x1 y1 x2 y2 class score]"}, "", "yolov7"},
      {"YOLO-NAS's flat form", suppressed, {"[N, image x1 y1 x2 y2 score class]"}},
      {"PINTO's NMS", suppressed, {"[N, image class score x1 y1 x2 y2]"}},
      {"Paddle's NMS", suppressed, {"[N, class score x1 y1 x2 y2]"}},
      {"a plain list after NMS", suppressed, {"[N, x1 y1 x2 y2 score class]"}},
      {"MMDeploy", suppressed, {"[B, N, x1 y1 x2 y2 score]", "[B, N, class]"}},
      {"torchvision", suppressed, {"[N, x1 y1 x2 y2]", "[N, score]", "[N, class]"}},
      {"TensorFlow's detection API", suppressed, {"[B, N, y1 x1 y2 x2]", "[B, N, score]", "[B, N, class]"}, "", "", fractions},
      {"TensorFlow's detection API", suppressed, {"detection_boxes [B, N, y1 x1 y2 x2]", "detection_scores [B, N, score]", "detection_classes [B, N, class]"}, "", "", fractions, {"detection_boxes"}},
  };
  // clang-format on
  return table;
}

}  // namespace opgraft::conversion
