#pragma once

/// Compiles an operator's `run` for these tensors once, so that other files can call it through its declaration.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#ifdef __CUDACC__
#define OPGRAFT_SHARE_RUN(Op, ...)                               \
  template void Op::run(::opgraft::kit::Cpu, __VA_ARGS__) const; \
  template void Op::run(::opgraft::kit::Cuda, __VA_ARGS__) const
#else
#define OPGRAFT_SHARE_RUN(Op, ...) template void Op::run(::opgraft::kit::Cpu, __VA_ARGS__) const
#endif
// NOLINTEND(bugprone-macro-parentheses)
