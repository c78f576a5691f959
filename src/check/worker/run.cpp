#include "check/worker/run.hpp"

#include <cmath>
#include <cstring>

#include "base/fail.hpp"
#include "opgraft/limits.hpp"
#include "runtime/cuda/driver.hpp"

namespace opgraft::check {

struct GpuResources {
  cuda::Stream stream;
  cuda::Buffer memory;
  cuda::Buffer staging;
};

namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t guard_bytes = 4096;
constexpr std::size_t hwc8_lanes = 8;

std::size_t byte_size(const Port& port) {
  Dims dims = port.dims;
  if (port.encoding.format == trt::TensorFormat::hwc8) dims[1] = round_up(dims[1], hwc8_lanes);
  return element_count(dims) * size_of(data_type_of(port.encoding.type));
}

// Allocating them takes longer than a run, so they are kept.
std::shared_ptr<GpuResources> borrow_gpu_resources(std::size_t size) {
  static std::vector<std::shared_ptr<GpuResources>> pool;
  const auto idle = std::ranges::find_if(pool, [](const auto& resources) { return resources.use_count() == 1; });
  const std::shared_ptr<GpuResources>& resources =
      idle != pool.end() ? *idle : pool.emplace_back(std::make_shared<GpuResources>());
  if (resources->memory.size() < size) {
    resources->memory = cuda::Buffer(size);
    resources->staging = cuda::Buffer(size, cuda::Memory::pinned);
  }
  return resources;
}

void require_within_limit(const Launch& launch) {
  auto bytes = static_cast<double>(launch.workspace_size);
  for (const Port& port : launch.ports.all) bytes += static_cast<double>(byte_size(port));
  if (bytes <= limits::check_run_bytes) return;
  fail("a run on {} needs {:.0f} bytes, above the checker's limit of {}; give smaller shapes", to_string(launch.ports),
       bytes, limits::check_run_bytes);
}

/// Calls `copy(linear offset, stored offset, bytes)` for each run of bytes that both layouts keep together.
void for_each_run(const Port& port, const auto& copy) {
  const std::size_t element = size_of(data_type_of(port.encoding.type));
  const std::size_t count = element_count(port.dims);
  if (count == 0) return;
  if (port.encoding.format == trt::TensorFormat::linear) return copy(0, 0, count * element);
  const std::size_t channels = port.dims[1];
  const std::size_t plane = port.dims[2] * port.dims[3];
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t pixel = index / (channels * plane) * plane + index % plane;
    copy(index * element, (pixel * round_up(channels, hwc8_lanes) + index / plane % channels) * element, element);
  }
}

void require_within_bound(const Tensor& size_tensor, std::int64_t bound, const std::string& name) {
  const std::int64_t count = size_tensor.to_vector<std::int64_t>().at(0);
  if (count >= 0 && count <= bound) return;
  find_fault(fmt::format("it counted {} in {}, whose bound is {}", count, name, bound),
             {Job::shapes, "a count of rows lies between 0 and the bound that the shape rule gave",
              "always write the count, and stop counting at the bound: later layers read that many rows"});
}

/// Relative for values above 1, absolute below.
double tolerance_of(DataType type) {
  if (type == DataType::float32) return 1e-4;
  if (type == DataType::float16) return 4e-3;
  return type == DataType::bfloat16 ? 3e-2 : 0;
}

bool is_close(double actual, double expected, DataType type) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  const bool rounded = type == DataType::int8 || type == DataType::uint8;
  const double allowed = rounded ? 1 : tolerance_of(type) * std::max(1.0, std::abs(expected));
  return std::isfinite(expected) && std::abs(actual - expected) <= allowed;
}

}  // namespace

bool can_lay_out(const Ports& ports) {
  return std::ranges::all_of(ports.all, [](const Port& port) {
    const trt::TensorFormat format = port.encoding.format;
    return size_of(data_type_of(port.encoding.type)) != 0 &&
           (format == trt::TensorFormat::linear || (format == trt::TensorFormat::hwc8 && port.dims.size() == 4));
  });
}

Values make_inputs(const Example& example, const Launch& launch, std::uint32_t seed) {
  require_within_limit(launch);
  Values inputs;
  for (ExampleInput input : example.inputs) {
    const DataType type = data_type_of(launch.ports.all[inputs.size()].encoding.type);
    if (type == DataType::int8 && input.type != type) {
      input.low /= int8_scale;
      input.high /= int8_scale;
    }
    inputs.push_back(make_input(input, type, launch.point, seed * 1000 + inputs.size()));
  }
  return inputs;
}

Run::Run(Launch launch) : launch_(std::move(launch)) {
  if (!can_lay_out(launch_.ports)) skip("runs tensors in the linear and HWC8 formats only");
  require_within_limit(launch_);
  std::size_t end = guard_bytes;
  const auto add = [&](std::size_t size) {
    regions_.push_back({end, size});
    end = round_up(end + size + 2 * guard_bytes, alignment);
  };
  for (const Port& port : launch_.ports.all) {
    if (port.aliased_input >= 0 && byte_size(port) > regions_[port.aliased_input].size) {
      skip("an output is larger than the input whose memory it shares");
    }
    add(byte_size(port));
  }
  add(launch_.workspace_size);

  if (launch_.device == Device::cuda) {
    gpu_ = borrow_gpu_resources(end);
  } else {
    host_memory_.emplace(end);
  }
  loaded_.resize(end);
}

const Run::Region& Run::region_of(std::size_t port) const {
  const std::int32_t input = launch_.ports.all[port].aliased_input;
  return regions_[input < 0 ? port : input];
}

cuda::StreamHandle Run::stream() const { return gpu_ ? gpu_->stream.get() : nullptr; }

void Run::load(const Values& inputs) {
  std::ranges::fill(loaded_, untouched);
  // With equal bands, a kernel that copies one element too many would leave no trace.
  const auto surround = [&](const Region& region, std::byte fill) {
    std::fill_n(&loaded_[region.offset - guard_bytes], region.size + 2 * guard_bytes, fill);
  };
  for (const Region& input : std::span(regions_).first(inputs.size())) surround(input, std::byte{0x7a});
  surround(regions_.back(), std::byte{0x79});
  std::fill_n(&loaded_[regions_.back().offset], regions_.back().size, launch_.workspace_fill);
  for (std::size_t index = inputs.size(); index < launch_.ports.all.size(); ++index) {
    std::fill_n(&loaded_[regions_[index].offset], regions_[index].size, launch_.output_fill);
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    std::byte* const stored = &loaded_[regions_[index].offset];
    std::memset(stored, 0, regions_[index].size);
    for_each_run(launch_.ports.all[index], [&](std::size_t from, std::size_t to, std::size_t size) {
      std::memcpy(stored + to, &inputs[index].bytes()[from], size);
    });
  }
  std::ranges::copy(loaded_, gpu_ ? gpu_->staging.data() : host_memory_->bytes().data());
  if (gpu_) cuda::copy(gpu_->memory.data(), gpu_->staging.data(), loaded_.size(), stream());
}

int Run::prepare(Plugin& context, const Values& inputs) {
  load(inputs);
  if (gpu_) gpu_->stream.synchronize();
  return context.set_shapes(launch_.ports, launch_.tactic);
}

int Run::enqueue(Plugin& context) {
  std::byte* const memory = gpu_ ? gpu_->memory.data() : host_memory_->bytes().data();
  std::vector<void*> tensors;
  for (std::size_t port = 0; port < launch_.ports.all.size(); ++port) {
    tensors.push_back(regions_[port].size == 0 ? nullptr : memory + region_of(port).offset);
  }
  return context.enqueue(launch_.ports, tensors, memory + regions_.back().offset, stream());
}

Values Run::collect() {
  if (gpu_) {
    try {
      synchronize_device();
      cuda::copy(gpu_->staging.data(), gpu_->memory.data(), loaded_.size(), stream());
      gpu_->stream.synchronize();
    } catch (const Error& error) {
      find_fault(error.what(), {Job::arbitrary_data, "the kernels run without a fault",
                                "compute-sanitizer finds the line; also see that the inputs given to the checker are "
                                "those the plugin takes"});
    }
  }
  const std::span<const std::byte> memory(gpu_ ? gpu_->staging.data() : host_memory_->bytes().data(), loaded_.size());
  require_intact(memory);

  Values outputs;
  for (std::size_t index = launch_.ports.input_count; index < launch_.ports.all.size(); ++index) {
    const Port& port = launch_.ports.all[index];
    Tensor& output = outputs.emplace_back(data_type_of(port.encoding.type), port.dims);
    for_each_run(port, [&](std::size_t to, std::size_t from, std::size_t size) {
      std::memcpy(&output.bytes()[to], &memory[region_of(index).offset + from], size);
    });
    if (port.bound >= 0) require_within_bound(output, port.bound, launch_.ports.name_of(index));
  }
  return outputs;
}

void Run::require_intact(std::span<const std::byte> memory) const {
  const auto changed = [&](std::size_t offset, std::size_t size) {
    return std::memcmp(&memory[offset], &loaded_[offset], size) != 0;
  };
  // What runs off the end of one buffer also lands before the next, so the first damaged band names the culprit.
  for (std::size_t index = 0; index < regions_.size(); ++index) {
    const auto [offset, size] = regions_[index];
    const bool is_workspace = index == launch_.ports.all.size();
    const bool is_read_only =
        index < static_cast<std::size_t>(launch_.ports.input_count) &&
        std::ranges::count(launch_.ports.all, static_cast<std::int32_t>(index), &Port::aliased_input) == 0;
    const char* where = is_read_only && changed(offset, size)        ? "into"
                        : changed(offset - guard_bytes, guard_bytes) ? "before"
                        : changed(offset + size, guard_bytes)        ? "past the end of"
                                                                     : nullptr;
    if (where == nullptr) continue;
    const std::string name = is_workspace ? "workspace" : launch_.ports.name_of(index);
    const std::string happened = fmt::format("it wrote {} the {} bytes of {}", where, size, name);
    if (is_workspace) {
      find_fault(happened, {Job::workspace, "the size that getWorkspaceSize gave for the largest shape suffices",
                            "count all scratch memory and its alignment in getWorkspaceSize, and mark it `override`: "
                            "with another signature, TensorRT takes 0"});
    }
    find_fault(happened, {Job::shapes, "enqueue writes within the output shapes that the plugin stated",
                          "make the shape rule and the kernel agree, test each thread's index against the element "
                          "count, and leave the inputs as they are"});
  }
}

void require_success(int status) {
  if (status == 0) return;
  find_fault(fmt::format("it returned {}", status),
             {Job::arbitrary_data, "a configuration that the plugin accepted at build time runs",
              "refuse what cannot run when the builder asks, in the shape rule or in supportsFormatCombination"});
}

Values execute(Plugin& context, const Launch& launch, const Values& inputs) {
  Run run(launch);
  require_success(run.prepare(context, inputs));
  require_success(run.enqueue(context));
  return run.collect();
}

std::optional<std::string> difference(const Values& actual, const Values& expected) {
  for (std::size_t output = 0; output < expected.size(); ++output) {
    if (std::ranges::equal(actual[output].bytes(), expected[output].bytes())) continue;
    const std::vector<double> got = actual[output].to_vector<double>();
    const std::vector<double> wanted = expected[output].to_vector<double>();
    const std::size_t element = size_of(actual[output].type());
    const auto show = [&](const Tensor& tensor, std::size_t index, double value) {
      const bool unwritten = element > 1 && std::ranges::count(tensor.bytes().subspan(index * element, element),
                                                               untouched) == static_cast<std::ptrdiff_t>(element);
      return unwritten ? "unwritten" : fmt::format("{:.7g}", value);
    };
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      if (is_close(got[index], wanted[index], actual[output].type())) continue;
      return fmt::format("element {} of output {} is {}, not {}", index, output,
                         show(actual[output], index, got[index]), show(expected[output], index, wanted[index]));
    }
  }
  return std::nullopt;
}

void synchronize_device() { cuda::check(cuda::driver().synchronize_context(), "finish the plugin's kernels"); }

}  // namespace opgraft::check
