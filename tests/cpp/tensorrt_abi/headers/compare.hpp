// Compares our declarations with NVIDIA's headers, which appear here as the namespace `real`.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <type_traits>

#define nvinfer1 real
#include <NvInfer.h>
#include <NvOnnxParser.h>
inline constexpr std::int32_t real_version = NV_TENSORRT_VERSION;
#undef nvinfer1

#include "tensorrt/abi/handle.hpp"

namespace opgraft::test {

inline constexpr trt::Major major = trt::known_major(NV_TENSORRT_MAJOR).value();
using Extent = trt::Extent<major>;

/// How a value travels in a call. Two functions with the same summary can stand in for each other.
template <class T>
std::string passing() {
  if constexpr (std::is_void_v<T>) {
    return "void";
  } else if constexpr (std::is_pointer_v<T> || std::is_reference_v<T>) {
    return "address";
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    const char* kind = std::is_class_v<T> ? "struct" : std::is_floating_point_v<T> ? "real" : "integer";
    return kind + std::to_string(sizeof(T));
  }
}

template <class Result, class... Parameters>
std::string summary(int slot) {
  return "slot " + std::to_string(slot) + ": " + passing<Result>() + " (" +
         (std::string() + ... + (passing<Parameters>() + " ")) + ")";
}

/// The Itanium ABI stores a virtual function's offset in the first word of a pointer to it, on x86-64 with 1 added.
template <class Member>
int slot_of(Member member) {
  std::uintptr_t offset = 0;
  std::memcpy(&offset, &member, sizeof offset);
  return static_cast<int>(offset / sizeof(void*));
}

template <class Class, class Result, class... Parameters>
std::string summary(Result (Class::*member)(Parameters...)) {
  return summary<Result, Parameters...>(slot_of(member));
}
template <class Class, class Result, class... Parameters>
std::string summary(Result (Class::*member)(Parameters...) const) {
  return summary<Result, Parameters...>(slot_of(member));
}
template <class Result, class... Parameters>
std::string summary(const trt::Method<Result(Parameters...)>& method) {
  return summary<Result, Parameters...>(method.slot[major]);
}
template <class... Parameters>
std::string summary(const trt::ShapeMethod<Parameters...>& method) {
  return summary<trt::Extents<Extent>, Parameters...>(method.slot[major]);
}

/// Picks the overload with these parameters.
template <class... Parameters, class Class, class Result>
auto overload(Result (Class::*member)(Parameters...)) {
  return member;
}

template <class... Parameters, class Class, class Result>
auto overload(Result (Class::*member)(Parameters...) const) {
  return member;
}

/// The slot of the next virtual function that a class would gain, which is how many it has.
template <class Class>
int slot_count() {
  struct Longer : Class {
    virtual void one_more() {}
  };
  return slot_of(&Longer::one_more);
}

}  // namespace opgraft::test

#define SAME_CALL(ours, theirs) EXPECT_EQ(summary(ours), summary(theirs))
#define SAME_VALUE(ours, theirs) EXPECT_EQ(static_cast<std::int64_t>(ours), static_cast<std::int64_t>(theirs))
#define SAME_MEMBER(Ours, our_member, Theirs, their_member)              \
  EXPECT_EQ(offsetof(Ours, our_member), offsetof(Theirs, their_member)); \
  EXPECT_EQ(sizeof(Ours::our_member), sizeof(Theirs::their_member))
