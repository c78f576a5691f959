// Calls by slot reach functions that the compiler laid out. Struct results and struct arguments are where platforms
// differ: aarch64 returns through x8, and x86-64 through the first argument.
#include "tensorrt/abi/plan.hpp"
#include "tensorrt/abi/runtime.hpp"
#include "tensorrt_abi/host.hpp"

namespace opgraft::test {
namespace {

using trt::Major;

template <class E>
struct Shaped {
  virtual ~Shaped() = default;
  virtual trt::Extents<E> shape(const char* name, std::int32_t extent) const {
    return {3, {static_cast<E>(name[0]), extent, own_extent}};
  }
  E own_extent = 5;
};

template <class Extents>
struct Profile {
  virtual ~Profile() = default;
  virtual bool set(const char* /*input*/, trt::ProfileBound bound, Extents dims) {
    received = *trt::to_shape(dims);
    return bound == trt::ProfileBound::max;
  }
  Shape received;
};

TEST(Handle, ReceivesEachGenerationsExtents) {
  constexpr trt::ShapeMethod<const char*, std::int32_t> method{{2, 2, 2}};
  Shaped<std::int32_t> narrow;
  Shaped<std::int64_t> wide;
  trt::Facade narrow_object(&narrow);
  trt::Facade wide_object(&wide);
  EXPECT_EQ(trt::Handle(Major::v8, &narrow_object).call(method, "A", -1), (Shape{'A', -1, 5}));
  EXPECT_EQ(trt::Handle(Major::v11, &wide_object).call(method, "A", -1), (Shape{'A', -1, 5}));
}

TEST(Handle, PassesExtentsByValueOrByReference) {
  const Shape shape{1, 2, 3, 4, 5, 6, 7, 8};
  Profile<trt::Extents<std::int32_t>> by_value;
  Profile<const trt::Extents<std::int64_t>&> by_reference;
  trt::Facade old_object(&by_value);
  trt::Facade new_object(&by_reference);
  EXPECT_TRUE(trt::set_profile_bound({Major::v8, &old_object}, "x", trt::ProfileBound::max, shape));
  EXPECT_TRUE(trt::set_profile_bound({Major::v10, &new_object}, "x", trt::ProfileBound::max, shape));
  EXPECT_EQ(by_value.received, shape);
  EXPECT_EQ(by_reference.received, shape);
  EXPECT_TRUE(fails_with([] { trt::to_extents<std::int32_t>({std::int64_t{1} << 40}); }, "too large"));
}

TEST(Handle, DeletesWhatItOwnsOnce) {
  struct Counted {
    explicit Counted(int& counter) : deletions(&counter) {}
    virtual ~Counted() { ++*deletions; }
    int* deletions;
  };
  int deletions = 0;
  {
    trt::OwnedHandle first({Major::v10, new Counted(deletions)});
    const trt::OwnedHandle second = std::move(first);
    EXPECT_EQ(deletions, 0);
  }
  EXPECT_EQ(deletions, 1);
}

TEST(Handle, TakesALowAddressForFailure) { EXPECT_FALSE(trt::Handle(Major::v11, reinterpret_cast<void*>(0x228))); }

TEST(Version, DecodesBothEncodings) {
  EXPECT_EQ(trt::Version::decode(8503).text(), "8.5.3");
  EXPECT_EQ(trt::Version::decode(101601).text(), "10.16.1");
  EXPECT_EQ((trt::Version{11, 4, 0}.encode()), 110400);
  EXPECT_EQ(trt::known_major(9), std::nullopt);
}

}  // namespace
}  // namespace opgraft::test
