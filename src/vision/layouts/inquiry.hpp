// Trying layouts on one export: what each says of it, and what they share.
#pragma once

#include <functional>
#include <map>

#include "vision/layouts/box_form.hpp"
#include "vision/layouts/layout.hpp"
#include "vision/layouts/own_frame.hpp"

namespace opgraft::conversion {

/// What speaks for a layout, weakest first.
enum class Evidence {
  values,  ///< The outputs have its shapes, and values that suit its roles.
  heads,   ///< And the convolutions before them have the channels of its coding.
  proof,   ///< And the graph between the two computes its decoding.
};

/// How far a layout got.
enum class Step { shapes, grids, spares, classes, scores, boxes, identity };

struct Reading {
  const Layout* layout;
  Evidence evidence;
  /// Lesser things that speak for it, as a sum.
  int support;
  /// Gives up the model.
  std::function<Network()> read;
};

struct Miss {
  const Layout* layout;
  Step step;
  std::string reason;
};

class Inquiry {
 public:
  Inquiry(Export& model, bool of_given_layout)
      : original(model),
        outputs(model.measure(model.outputs())),
        is_given(of_given_layout),
        own_frame(is_given ? std::nullopt : find_own_frame(model)) {}

  /// Whether the user has said that the model is of this layout, or of its kind of family.
  bool is_vouched(const Layout& layout) const;
  /// Whether the model has one of the layout's marks.
  bool is_marked(const Layout& layout) const;
  /// Fails if the given family is of another kind.
  const Family& family(const Layout& layout) const;

  const Tail& tail(const Strings& tensors);
  const std::optional<Plants>& plants(const Strings& tensors);

  Export& original;
  const std::vector<TensorInfo> outputs;
  const bool is_given;  ///< The one layout that is tried is the user's.
  const std::optional<OwnFrame> own_frame;
  std::vector<Reading> readings;
  std::vector<Miss> misses;

 private:
  std::map<Strings, Tail> tails_;
  std::map<Strings, std::optional<Plants>> plants_;
};

/// Each adds a reading or a miss for every way in which the outputs have the layout's shapes.
void try_heads(Inquiry& inquiry, const Layout& layout);
void try_rows(Inquiry& inquiry, const Layout& layout);
void try_bins(Inquiry& inquiry, const Layout& layout);
/// Adds only readings that are proved, which takes no run of the whole model.
void prove_rows(Inquiry& inquiry, const Layout& layout);

/// Gives the heads the anchors of --anchors, or else the family's.
void assign_anchors(Export& original, const Family& family, Decoding& decoding);

/// The first family whose coding the tail's heads have, with this many classes unless that is 0; or null.
const Family* family_of_heads(const Tail& tail, std::int64_t classes);

}  // namespace opgraft::conversion
