// One enqueue, with a guard band before and after every buffer.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "check/worker/plugin.hpp"
#include "opgraft/cuda.hpp"

namespace opgraft::check {

/// Fills unwritten outputs and their guard bands. It reads as a huge number in every type.
inline constexpr std::byte untouched{0x7b};

/// Always in linear order, whatever format the plugin saw.
using Values = std::vector<Tensor>;

struct Launch {
  Device device = Device::none;
  Point point;
  Ports ports;
  std::size_t workspace_size = 0;
  std::int32_t tactic = 0;
  /// What the workspace holds on entry.
  std::byte workspace_fill{};
  /// What the outputs hold on entry.
  std::byte output_fill = untouched;

  auto members() { return std::tie(device, point, ports, workspace_size, tactic, workspace_fill, output_fill); }
};

/// Whether the checker can lay out data for these formats.
bool can_lay_out(const Ports& ports);

Values make_inputs(const Example& example, const Launch& launch, std::uint32_t seed = 1);

struct GpuResources;

/// The steps of execute(), for checks that come between them. An empty tensor gets a null pointer.
class Run {
 public:
  explicit Run(Launch launch);

  cuda::StreamHandle stream() const;
  /// Puts the inputs in place and resets everything else; on a GPU, in the order of the stream.
  void load(const Values& inputs);
  /// load(), and tells the plugin the shapes. Returns its status.
  int prepare(Plugin& context, const Values& inputs);
  int enqueue(Plugin& context);
  /// Waits for the outputs. A write anywhere else is a finding.
  Values collect();

 private:
  struct Region {
    std::size_t offset;
    std::size_t size;
  };

  /// An output's own, or that of the input which it is aliased to.
  const Region& region_of(std::size_t port) const;
  void require_intact(std::span<const std::byte> memory) const;

  Launch launch_;
  /// The ports, then the workspace.
  std::vector<Region> regions_;
  std::vector<std::byte> loaded_;
  std::optional<Pages> host_memory_;
  std::shared_ptr<GpuResources> gpu_;
};

/// A status other than 0 is a finding.
Values execute(Plugin& context, const Launch& launch, const Values& inputs);
void require_success(int status);

/// The first element that differs by more than rounding explains, such as "output 0 at element 3 is 1, not 2".
std::optional<std::string> difference(const Values& actual, const Values& expected);

/// Waits for every stream.
void synchronize_device();

}  // namespace opgraft::check
