// opgraft.Detection. Each array is a copy, made when it is asked for.
#include "opgraft/detection.hpp"

#include <nanobind/stl/array.h>

#include "bindings.hpp"

namespace opgraft::python {
namespace {

using OptionalFloats = Annotated<nb::object, "numpy.typing.NDArray[numpy.float32] | None">;
using OptionalFlags = Annotated<nb::object, "numpy.typing.NDArray[numpy.bool_] | None">;

template <class Elements>
nb::object array_of(const Elements& elements, const char* type, const nb::tuple& shape) {
  const nb::bytearray bytes(std::data(elements), std::size(elements) * sizeof *std::data(elements));
  return nb::module_::import_("numpy").attr("frombuffer")(bytes, type).attr("reshape")(shape);
}

OptionalFlags mask_of(const Detection& self) {
  if (!self.mask) return {nb::none()};
  return {array_of(self.mask->pixels(), "bool", nb::make_tuple(self.mask->height, self.mask->width))};
}

Annotated<nb::object, "dict[str, Any] | None"> rle_of(const Detection& self) {
  if (!self.mask) return {nb::none()};
  nb::dict rle;
  rle["size"] = std::vector{self.mask->height, self.mask->width};
  rle["counts"] = self.mask->coco_counts();
  return {rle};
}

OptionalFloats keypoints_of(const Detection& self) {
  return {self.keypoints.empty() ? nb::none() : array_of(self.keypoints, "float32", nb::make_tuple(-1, 3))};
}

OptionalFloats rotated_of(const Detection& self) {
  return {self.rotated ? array_of(std::array{*self.rotated}, "float32", nb::make_tuple(5)) : nb::none()};
}

OptionalFloats corners_of(const Detection& self) {
  return {self.rotated ? array_of(self.rotated->corners(), "float32", nb::make_tuple(4, 2)) : nb::none()};
}

// A pickle holds the class, the name, the score and the box, and then a dictionary if there is more.

using MaskState = std::tuple<int, int, std::vector<std::uint32_t>>;
using KeypointsState = std::vector<std::array<float, 3>>;
using RotatedState = std::array<float, 5>;
constexpr std::size_t box_state_size = 7;

nb::tuple detection_state(const Detection& self) {
  nb::dict more;
  if (self.mask) more["mask"] = MaskState(self.mask->width, self.mask->height, self.mask->runs);
  KeypointsState keypoints;
  for (const auto [x, y, score] : self.keypoints) keypoints.push_back({x, y, score});
  if (!keypoints.empty()) more["keypoints"] = keypoints;
  if (const auto& box = self.rotated)
    more["rotated"] = RotatedState{box->cx, box->cy, box->width, box->height, box->angle};

  nb::list state(
      nb::make_tuple(self.class_id, self.name, self.score, self.box.x1, self.box.y1, self.box.x2, self.box.y2));
  if (!more.empty()) state.append(more);
  return nb::tuple(state);
}

void restore_detection(Detection* self, const nb::tuple& state) {
  if (state.size() < box_state_size) throw nb::value_error("that is no pickle of a Detection");
  const auto real = [&](std::size_t i) { return nb::cast<float>(state[i]); };
  Detection detection{
      nb::cast<int>(state[0]), nb::cast<std::string>(state[1]), real(2), {real(3), real(4), real(5), real(6)}};
  const nb::dict more = state.size() > box_state_size ? nb::cast<nb::dict>(state[box_state_size]) : nb::dict();
  if (more.contains("mask")) {
    auto [width, height, runs] = nb::cast<MaskState>(more["mask"]);
    detection.mask = Mask{width, height, std::move(runs)};
  }
  if (more.contains("keypoints")) {
    for (const auto [x, y, score] : nb::cast<KeypointsState>(more["keypoints"]))
      detection.keypoints.push_back({x, y, score});
  }
  if (more.contains("rotated")) {
    const auto [cx, cy, width, height, angle] = nb::cast<RotatedState>(more["rotated"]);
    detection.rotated = RotatedBox{cx, cy, width, height, angle};
  }
  new (self) Detection(std::move(detection));
}

}  // namespace

void bind_detection(nb::module_& module) {
  nb::class_<Detection>(module, "Detection", "One object in an image. Coordinates are in the source image's pixels.")
      .def_ro("class_id", &Detection::class_id)
      .def_ro("name", &Detection::name, "The class's name, or its number where the model has no names.")
      .def_ro("score", &Detection::score)
      .def_prop_ro(
          "box", [](const Detection& self) { return std::tuple(self.box.x1, self.box.y1, self.box.x2, self.box.y2); },
          "x1, y1, x2, y2, clipped to the image unless it is the box around `rotated`.")
      .def_prop_ro("mask", mask_of, "(height, width), from a segmentation model. Each use unpacks it again.")
      .def_prop_ro("mask_rle", rle_of, "The mask as COCO's compressed RLE: `size` and `counts`.")
      .def_prop_ro("keypoints", keypoints_of, "(points, 3): x, y and score, from a pose model.")
      .def_prop_ro("rotated", rotated_of, "cx, cy, width, height and radians, from a model of oriented boxes.")
      .def_prop_ro("corners", corners_of, "(4, 2): the corners of `rotated`, in order around it.")
      .def("__getstate__", detection_state)
      .def("__setstate__", restore_detection)
      .def("__eq__", &Detection::operator==, nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__",
           [](const Detection& self) { return nb::hash(nb::make_tuple(self.class_id, self.score, self.box.x1)); })
      .def("__repr__", [](const Detection& self) {
        return nb::str("Detection(class_id={}, name={!r}, score={:.3f}, box=({:.1f}, {:.1f}, {:.1f}, {:.1f}))")
            .format(self.class_id, self.name, self.score, self.box.x1, self.box.y1, self.box.x2, self.box.y2);
      });
}

}  // namespace opgraft::python
