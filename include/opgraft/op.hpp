// Declaring an operator. One struct and OPGRAFT_OP give a plugin for TensorRT, ONNX Runtime and PyTorch:
//
//   struct ScaledSilu {
//     static constexpr Id id{"acme", "ScaledSilu", 1};
//     Attr<"beta", float> beta = 1.F;
//     OPGRAFT_HD float operator()(float x) const { return x / (1 + expf(-beta * x)); }
//   };
//   OPGRAFT_OP(ScaledSilu);
//
// An operator that is not elementwise has a shape rule and kernels in place of operator():
//
//   Shape<N> or Shapes shape(input shapes...) const   Shape<N>, std::optional<Shape<N>> or, for Inputs<>, Shapes
//   void run(Device, inputs..., outputs...) const     one body for both devices: template <class Device, class T>
//   void cpu(Cpu, ...) const, cuda(Cuda, ...) const   or a body for each: template <class T>, or no template
//
// Beside In and Out, a kernel may take ShapeIn, InOut, and CountedOut with a RowCount: see op/view.hpp.
//
// It may also have any of these:
//
//   using Dtypes = OneOf<float, Half>;                what T may be; Mix<A, B> fills several template parameters
//   template <class T> bool supports() const          narrows Dtypes by the attributes
//   void validate()                                   runs once the attributes are set; may require() and warn()
//   int output_count() const                          how many outputs exist, when the last ones are OptionalOut
//   size_t workspace(input shapes...) const           bytes of scratch; cuda_workspace() if only CUDA needs it
//   struct CpuState; struct CudaState;                per context; the kernel takes a reference after its device
//   static constexpr int tactics                      alternative CUDA kernels, told apart by Cuda::tactic
//   static constexpr bool launches_kernels            run() calls launchers in other files, so it needs no nvcc itself
//   static constexpr bool independent_rows            no row of the first axis affects another, so servers may batch it
//   static constexpr bool selects                     the outputs list what an NMS kept, so they are compared as a set
//   InHalf in_half() const                            what must stay in float32 around it when a graph is halved
//   static constexpr int ignored_inputs               further inputs that an elementwise operator does not read
//   static constexpr std::array aliases{Alias{...}}, examples{"..."}, input_names{"..."}, output_names{"..."}
#pragma once

#include <opgraft/op/attr.hpp>
#include <opgraft/op/describe.hpp>
#include <opgraft/op/device.hpp>
#include <opgraft/op/identity.hpp>
#include <opgraft/op/messages.hpp>
#include <opgraft/op/number.hpp>
#include <opgraft/op/shape.hpp>
#include <opgraft/op/view.hpp>

#include <cmath>

/// Adds the struct `Op` to this library. Write it once, at namespace scope, with an unqualified name.
// The linker gathers the section's entries, so the list is complete before any static initialiser runs.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define OPGRAFT_OP(Op)                                                                  \
  [[gnu::used, gnu::section("opgraft_operators")]] static auto* opgraft_describe_##Op = \
      &::opgraft::kit::detail::describe<Op>
// NOLINTEND(bugprone-macro-parentheses)
