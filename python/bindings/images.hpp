// The images of one call to a detector, in any form that Python gives.
#pragma once

#include <nanobind/ndarray.h>

#include <deque>

#include "bindings.hpp"
#include "opgraft/cuda.hpp"
#include "opgraft/image.hpp"

namespace opgraft::python {

/// What the caller says of its arrays.
struct ArrayTerms {
  bool bgr = false;
  std::optional<bool> channels_first;
  /// The value of white, which only uint8 has by itself.
  std::optional<double> max_value;
  std::uintptr_t stream = 0;
};

/// Keeps the images' memory alive. Only views() may be called without the GIL.
class Images {
 public:
  /// `given` is an image, an array with a batch of them, or a list or tuple of images.
  Images(nb::handle given, const ArrayTerms& terms);

  bool is_batch() const { return is_batch_; }
  cuda::StreamHandle stream() const;
  /// Decodes the files among them. The arrays are complete for work on stream().
  std::vector<ImageView> views();

 private:
  void add(nb::handle image, bool may_be_batch);
  void add_array(nb::handle given, const ArrayTerms& terms, bool may_be_batch);

  ArrayTerms terms_;
  bool is_batch_ = false;
  std::vector<std::variant<std::filesystem::path, nb::bytes, ImageView>> sources_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
  std::deque<Image> decoded_;
};

}  // namespace opgraft::python
