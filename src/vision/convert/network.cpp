#include "vision/convert/network.hpp"

#include <algorithm>

#include "opgraft/edits.hpp"
#include "vision/codings/coding.hpp"

namespace opgraft::conversion {

const Coding& Decoding::formula() const { return coding_named(coding); }

bool Decoding::has_objectness() const { return is_rows() ? rows.objectness : formula().has_objectness; }

Carried* Network::find(std::string_view role) {
  const auto found = std::ranges::find(carried, role, &Carried::role);
  return found == carried.end() ? nullptr : &*found;
}

Strings Network::tensors() const {
  Strings all = decoding.tensors();
  for (const Carried& other : carried) {
    for (const std::string& tensor : other.tensors) {
      if (std::ranges::count(all, tensor) == 0) all.push_back(tensor);
    }
  }
  return all;
}

Strings Decoding::tensors() const {
  Strings all;
  for (const Head& head : heads) all.insert(all.end(), head.tensors.begin(), head.tensors.end());
  return all;
}

RowGeometry row_geometry(const Decoding& decoding) {
  RowGeometry rows;
  for (const Head& head : decoding.heads) {
    const float shift = decoding.formula().origin + (1 - head.scale_xy) / 2;
    const Floats sizes = head.anchors.empty() ? Floats{head.stride_x, head.stride_y} : head.anchors;
    for (std::size_t pair = 0; pair + 1 < sizes.size(); pair += 2) {
      for (int y = 0; y < head.height; ++y) {
        for (int x = 0; x < head.width; ++x) {
          rows.offset.insert(rows.offset.end(), {(x + shift) * head.stride_x, (y + shift) * head.stride_y});
          rows.gain.insert(rows.gain.end(), {head.scale_xy * head.stride_x, head.scale_xy * head.stride_y});
          rows.size.insert(rows.size.end(), {sizes[pair], sizes[pair + 1]});
        }
      }
    }
  }
  return rows;
}

void cut_at_heads(Network& network, const PluginPaths& plugins) {
  extract(network.model, {.outputs = network.tensors()}, plugins);
}

}  // namespace opgraft::conversion
