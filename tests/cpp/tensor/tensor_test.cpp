#include "opgraft/tensor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "base/files.hpp"
#include "base/tensor/npy.hpp"
#include "opgraft/error.hpp"
#include "support/support.hpp"

namespace opgraft {
namespace {

using test::fails_with;
using Int32s = std::vector<std::int32_t>;

double half_by_definition(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 10U);
  const double fraction = (bits & 1023U) / 1024.;
  return exponent == 0 ? std::ldexp(fraction, -14) : std::ldexp(1 + fraction, exponent - 15);
}

std::string npy(const std::string& header, const std::string& elements) {
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header + elements;
}

TEST(Float16, EveryFiniteValueConvertsBothWaysAndTiesGoToEven) {
  for (unsigned bits = 0; bits < 0x7c00; ++bits) {
    const auto value = static_cast<float>(half_by_definition(bits));
    ASSERT_EQ(from_float16(bits), value);
    ASSERT_EQ(from_float16(bits | 0x8000U), -value);
    ASSERT_EQ(to_float16(-value), bits | 0x8000U);
    const auto midpoint = static_cast<float>((value + half_by_definition(bits + 1)) / 2);
    ASSERT_EQ(to_float16(midpoint), bits + (bits & 1U));
    ASSERT_EQ(to_float16(std::nextafter(midpoint, 0.F)), bits);
    ASSERT_EQ(to_float16(std::nextafter(midpoint, INFINITY)), bits + 1);
  }
  EXPECT_EQ(from_float16(to_float16(1e30F)), INFINITY);
  EXPECT_TRUE(std::isnan(from_float16(to_float16(NAN))));
}

TEST(Tensor, CopiesShareElementsAndClonesDoNot) {
  Tensor tensor({2, 2}, Int32s{1, 2, 3, 4});
  const Tensor shared = tensor.reshaped({4});
  const Tensor clone = tensor.clone();
  tensor.values<std::int32_t>()[0] = 9;
  EXPECT_EQ(shared.to_vector<std::int32_t>(), (Int32s{9, 2, 3, 4}));
  EXPECT_EQ(clone.to_vector<std::int32_t>(), (Int32s{1, 2, 3, 4}));
}

TEST(Tensor, CastsSaturateAndKeepWideIntegersExact) {
  const Tensor floats({5}, std::vector<float>{-1e20F, -2.75F, NAN, 3.9F, 1e20F});
  using Limits = std::numeric_limits<std::int32_t>;
  EXPECT_EQ(floats.to_vector<std::int32_t>(), (Int32s{Limits::min(), -2, 0, 3, Limits::max()}));
  EXPECT_EQ(floats.cast(DataType::boolean).to_vector<std::int32_t>(), (Int32s{1, 1, 1, 1, 1}));
  EXPECT_EQ(floats.cast(DataType::bfloat16).to_vector<float>()[3], 3.90625F);
  const std::int64_t wide = (std::int64_t{1} << 60) + 1;
  EXPECT_EQ(Tensor({1}, std::vector{wide}).to_vector<std::uint64_t>().front(), wide);
}

TEST(Tensor, RefusesWhatDoesNotFit) {
  EXPECT_TRUE(fails_with([] { Tensor({3}, Int32s{1}); }, "takes 12 bytes, not 4"));
  EXPECT_TRUE(fails_with([] { Tensor(DataType::int8, {-1, 2}); }, "[?,2]"));
  EXPECT_TRUE(fails_with([] { Tensor(DataType::int8, {1LL << 40, 1LL << 40}); }, "too many elements"));
  EXPECT_TRUE(fails_with([] { Tensor(DataType::string, {1}); }, "string"));
  EXPECT_TRUE(fails_with([] { Tensor(DataType::int8, {2}).values<float>(); }, "not int8"));
  EXPECT_TRUE(fails_with([] { Tensor(DataType::int8, {2}).reshaped({3}); }, "[2] to [3]"));
}

TEST(Npy, RandomTensorsSurviveSavingAndEveryTruncationIsRefused) {
  const test::ScratchDir scratch;
  std::mt19937 random(1);
  for (const char* name : {"float16", "float32", "float64", "int8", "int32", "int64", "uint8", "uint64"}) {
    Dims dims(random() % 4);
    for (std::int64_t& extent : dims) extent = random() % 4;
    Tensor tensor(parse_data_type(name), dims);
    for (std::byte& byte : tensor.bytes()) byte = static_cast<std::byte>(random());
    save_npy(tensor, scratch / "x.npy");

    const Tensor loaded = load_npy(scratch / "x.npy");
    EXPECT_EQ(to_string(loaded.type()), name);
    EXPECT_EQ(loaded.dims(), dims);
    EXPECT_TRUE(std::ranges::equal(loaded.bytes(), tensor.bytes()));
    const std::string file = read_file(scratch / "x.npy");
    for (std::size_t size = 0; size < file.size(); ++size) EXPECT_THROW(tensor::parse_npy(file.substr(0, size)), Error);
  }
}

TEST(Npy, ReadsFortranOrderAndBigEndian) {
  const Tensor tensor = load_npy(test::source_dir() / "tests/fuzz/seeds/npy/fortran_big_endian.npy");
  EXPECT_EQ(tensor.dims(), (Dims{2, 3, 2}));
  EXPECT_EQ(tensor.to_vector<std::int32_t>(), (Int32s{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST(Npy, SaysWhyItRefuses) {
  const auto refuses = [](const std::string& file, const char* part) {
    return fails_with([&] { tensor::parse_npy(file); }, part);
  };
  EXPECT_TRUE(refuses(npy("{'descr': '<f4', 'shape': (99999999999,)}", "abcd"), "399999999996 bytes, but 4"));
  EXPECT_TRUE(refuses(npy("{'descr': '|O', 'shape': ()}", ""), "not of \"|O\""));
  EXPECT_TRUE(refuses(npy("{'descr': [('a', '<f4')], 'shape': ()}", ""), "structured"));
  EXPECT_TRUE(refuses(npy("{'descr': '<f4', 'shape': (-1,)}", ""), "negative"));
  EXPECT_TRUE(refuses(npy("{'descr': '<f4'}", ""), "lacks"));
  EXPECT_TRUE(refuses("PK\3\4 and so on", ".npz"));
}

}  // namespace
}  // namespace opgraft
