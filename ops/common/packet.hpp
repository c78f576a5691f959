// Neighbouring elements that a GPU moves with one instruction.
#pragma once

#include <opgraft/op.hpp>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "unroll.hpp"

namespace opgraft::ops {

/// How many make the widest access, of 16 bytes.
template <class T>
inline constexpr int full_packet = 16 / sizeof(T);

/// Of float, Half or BFloat16. It is held as whole words, since nvcc would shuffle 16-bit members about in registers.
template <class T, int Size = full_packet<T>>
struct alignas(Size * sizeof(T)) Packet {
  using Word = std::conditional_t<Size * sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  static constexpr int size = Size;
  static constexpr int per_word = sizeof(Word) == sizeof(T) ? 1 : 2;

  Word words[Size / per_word];

  template <class... Elements>
  OPGRAFT_HD static bool can_start_at(const Elements*... addresses) {
    return ((reinterpret_cast<std::uintptr_t>(addresses) % sizeof(Packet) == 0) && ...);
  }

  OPGRAFT_HD static Packet load(const T* from) {
#ifdef __CUDA_ARCH__
    return *reinterpret_cast<const Packet*>(from);
#else
    Packet packet;
    memcpy(&packet, from, sizeof packet);
    return packet;
#endif
  }

  OPGRAFT_HD void store(T* to) const {
#ifdef __CUDA_ARCH__
    *reinterpret_cast<Packet*>(to) = *this;
#else
    memcpy(static_cast<void*>(to), this, sizeof(Packet));
#endif
  }

  /// The first `Size` values, each converted to T.
  template <class Value>
  OPGRAFT_HD static Packet of(const Value* values) {
    Packet packet{};
    OPGRAFT_UNROLL
    for (int i = 0; i < Size; ++i) {
      const T element = values[i];
      if constexpr (std::is_same_v<T, float>) {
        packet.words[i] = kit::detail::bit_cast<Word>(element);
      } else {
        packet.words[i / per_word] |= std::uint32_t{element.bits} << (16U * (i % per_word));
      }
    }
    return packet;
  }

  OPGRAFT_HD T operator[](int index) const {
    if constexpr (std::is_same_v<T, float>) {
      return kit::detail::bit_cast<float>(words[index]);
    } else {
      T element;
      element.bits = static_cast<std::uint16_t>(words[index / per_word] >> (16U * (index % per_word)));
      return element;
    }
  }
};

}  // namespace opgraft::ops
