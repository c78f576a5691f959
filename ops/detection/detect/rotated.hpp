// Fast-NMS of oriented boxes: a candidate goes if any better one overlaps it, even one that has gone itself. No verdict
// depends on another, so a GPU reaches them all at once.
#pragma once

#include <cmath>
#include <numbers>

#include "../nms/nms.hpp"

namespace opgraft::nms {

struct TurnedBox {
  float x, y, width, height, angle;
};

/// Enough to tell that two boxes are far apart.
struct alignas(16) Spot {
  float x, y;
  float trace;  ///< Of the covariance.
  int label;
};

/// The covariance of a uniform distribution over a box.
struct alignas(16) Spread {
  float xx, yy, xy;
  float root;  ///< Of the determinant.
};

/// ProbIoU takes boxes for Gaussians. It falls as their Bhattacharyya distance grows, so the distance is compared.
class ProbIou {
 public:
  explicit ProbIou(float threshold)
      : limit_(static_cast<float>(-std::log(1 + double{epsilon} - std::pow(1.0 - threshold, 2)))) {}

  OPGRAFT_HD static Spread spread_of(const TurnedBox& box) {
    const float along = box.width * box.width / 12;
    const float across = box.height * box.height / 12;
    const float c = cosf(box.angle);
    const float s = sinf(box.angle);
    return {along * c * c + across * s * s, along * s * s + across * c * c, (along - across) * c * s,
            sqrtf(along * across)};
  }

  /// The distance is at least the centres' squared distance over four times the traces.
  OPGRAFT_HD bool may_overlap(const Spot& a, const Spot& b) const {
    const float dx = a.x - b.x;
    const float dy = a.y - b.y;
    return a.label == b.label && dx * dx + dy * dy <= 4 * limit_ * (a.trace + b.trace);
  }

  OPGRAFT_HD bool overlaps(const Spot& a, const Spread& p, const Spot& b, const Spread& q) const {
    const float dx = a.x - b.x;
    const float dy = a.y - b.y;
    const float xx = p.xx + q.xx;
    const float yy = p.yy + q.yy;
    const float xy = p.xy + q.xy;
    const float determinant = xx * yy - xy * xy;
    const float apart = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (4 * (determinant + epsilon));
    return apart + logf(determinant / (4 * p.root * q.root + epsilon) + epsilon) / 2 < limit_;
  }

 private:
  static constexpr float epsilon = 1e-7F;
  float limit_;
};

struct RotatedProblem {
  Problem<HeadSource> upright;
  Field angles[HeadSource::max_heads];  // NOLINT(modernize-avoid-c-arrays): std::array is not for device code
  bool squashed = false;
  float* rotated = nullptr;  ///< [images, capacity, 5]

  OPGRAFT_HD TurnedBox turned(int image, const Candidate& candidate) const {
    const HeadSource& source = upright.source;
    const HeadSource::Place place = source.locate(candidate.row);
    const float raw = angles[place.head].at(image, place.anchor, place.cell)[0];
    const Box& box = candidate.box;
    const TurnedBox same_centre{(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, box.x2 - box.x1, box.y2 - box.y1,
                                squashed ? (sigmoid(raw) - 0.25F) * std::numbers::pi_v<float> : raw};
    if (source.decoder.coding != BoxCoding::distances) return same_centre;

    // Distances run along the box's own axes, so it turns about the centre of its cell.
    const Head& head = source.heads[place.head];
    const int grid_row = place.cell / head.width;
    const float x = (static_cast<float>(place.cell % head.width) + 0.5F) * head.stride_x * source.decoder.scale.width;
    const float y = (static_cast<float>(grid_row) + 0.5F) * head.stride_y * source.decoder.scale.height;
    const float dx = same_centre.x - x;
    const float dy = same_centre.y - y;
    const float c = cosf(same_centre.angle);
    const float s = sinf(same_centre.angle);
    return {x + dx * c - dy * s, y + dx * s + dy * c, same_centre.width, same_centre.height, same_centre.angle};
  }

  OPGRAFT_HD void measure(int image, Key key, Spot& spot, Spread& spread) const {
    const Candidate candidate = upright.source.candidate(image, key);
    const TurnedBox box = turned(image, candidate);
    spread = ProbIou::spread_of(box);
    spot = {box.x, box.y, spread.xx + spread.yy, upright.rules.agnostic ? 0 : candidate.label};
  }

  OPGRAFT_HD void write(int image, int slot, Key key) const {
    Candidate candidate = upright.source.candidate(image, key);
    const TurnedBox box = turned(image, candidate);
    const float c = cosf(box.angle);
    const float s = sinf(box.angle);
    const float dx = (fabsf(box.width * c) + fabsf(box.height * s)) / 2;
    const float dy = (fabsf(box.width * s) + fabsf(box.height * c)) / 2;
    candidate.box = {box.x - dx, box.y - dy, box.x + dx, box.y + dy};
    upright.results.write(image, slot, key, candidate);
    at(image, slot) = box;
  }

  OPGRAFT_HD void pad(int image, int slot) const {
    upright.results.pad(image, slot);
    at(image, slot) = {};
  }

 private:
  OPGRAFT_HD TurnedBox& at(int image, int slot) const {
    return reinterpret_cast<TurnedBox*>(rotated)[std::int64_t{image} * upright.results.capacity + slot];
  }
};

/// What the CUDA `run` takes from the workspace. Only the source's extents and options need be set.
inline std::size_t rotated_workspace(kit::Dim images, const HeadSource& source) {
  const kit::Dim room = images * source.rows * (source.multi_label ? source.classes : 1);
  using kit::Workspace;
  return Workspace::bytes<int>(2 * images) + 2 * Workspace::bytes<Key>(room) + Workspace::bytes<Spot>(room) +
         Workspace::bytes<Spread>(room);
}

void run(kit::Cpu on, const RotatedProblem& problem);
void run(kit::Cuda on, const RotatedProblem& problem);

}  // namespace opgraft::nms
