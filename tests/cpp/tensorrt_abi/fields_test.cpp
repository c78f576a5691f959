// Attributes on their way in, and the state that engines store.
#include "tensorrt_abi/host.hpp"

namespace opgraft::test {
namespace {

using namespace std::string_literals;
using trt::FieldType;
using trt::Major;

/// Counter with start = 7 and one input, as opgraft 0.1 saves it. Engines hold such bytes, so they must always load.
const std::string first_release_state =
    "\1\0\0\0\1\0\0\0OPGR\1\0\0\0\5\0\0\0probe\7\0\0\0Counter\1\0\0\0\1\0\0\0\5\0\0\0start\7\0\0\0\1\0\0\0"
    "\7\0\0\0\0\0\0\0"s;

/// What the creator reported on refusing, or nothing.
std::string complaint(const std::function<OwnedV2()>& create) {
  testing::internal::CaptureStderr();
  const bool created = create() != nullptr;
  const std::string printed = testing::internal::GetCapturedStderr();
  return created ? "" : printed;
}

std::string state_with(const trt::Field& field) {
  Fields fields{field};
  return serialized(*own(probe<Major::v8>("Counter").create("", fields.get())));
}

TEST(Fields, AreDeclaredForTheParser) {
  const trt::FieldList& declared = *probe<Major::v11>("Negotiated").field_names();
  ASSERT_EQ(declared.count, 1);
  EXPECT_STREQ(declared.fields[0].name, "gain");
  EXPECT_EQ(declared.fields[0].type, FieldType::float32);
}

TEST(Fields, AnIntegerMayComeInAnyWidth) {
  const std::int8_t narrow = 7;
  const std::int32_t usual = 7;
  const std::int64_t wide = 7;
  const std::string expected = state_with({"start", &usual, FieldType::int32, 1});
  EXPECT_EQ(state_with({"start", &narrow, FieldType::int8, 1}), expected);
  EXPECT_EQ(state_with({"start", &wide, FieldType::int64, 1}), expected);
  EXPECT_EQ(state_with({"start", &usual, FieldType::bytes, 1}), expected);
  EXPECT_NE(state_with({"plugin_version", "1", FieldType::chars, 2}), expected);
}

TEST(Fields, ABadOneIsRefusedByName) {
  const std::int64_t value = 7;
  for (const trt::Field& field :
       {trt::Field{"start", nullptr, FieldType::int32, 1}, trt::Field{"start", &value, FieldType::int32, -1},
        trt::Field{"start", &value, FieldType::int32, 2}, trt::Field{"start", &value, FieldType::float16, 1},
        trt::Field{"start", &value, FieldType::dims, 1}, trt::Field{"start", "seven", FieldType::chars, 6},
        trt::Field{"starts", &value, FieldType::int32, 1}}) {
    Fields fields{field};
    const std::string message = complaint([&] { return own(probe<Major::v8>("Counter").create("", fields.get())); });
    EXPECT_NE(message.find("Counter"), std::string::npos) << message;
    EXPECT_NE(message.find(field.name), std::string::npos) << message;
  }
}

TEST(SavedState, OfTheFirstReleaseLoadsInBothGenerations) {
  const std::string& state = first_release_state;
  const auto v2 = own(probe<Major::v8>("Counter").deserialize("", state.data(), state.size()));
  ASSERT_NE(v2, nullptr);
  EXPECT_EQ(serialized(*v2), state);

  Fields fields{{"opgraft_state", state.data(), FieldType::bytes, static_cast<std::int32_t>(state.size())}};
  const auto v3 = own(probe<Major::v11>("Counter").create("", fields.get(), trt::Phase::runtime));
  ASSERT_NE(v3, nullptr);
  const trt::Field& saved = *runtime_of(*v3).fields_to_serialize()->fields;
  EXPECT_EQ(std::string(static_cast<const char*>(saved.data), saved.length), state);
}

TEST(SavedState, ADamagedOrNewerOneIsRefused) {
  const auto load = [](const std::string& state) {
    return complaint([&] { return own(probe<Major::v8>("Counter").deserialize("", state.data(), state.size())); });
  };
  for (std::size_t size = 0; size < first_release_state.size(); ++size) {
    EXPECT_NE(load(first_release_state.substr(0, size)), "") << size;
  }
  EXPECT_NE(load(std::string(first_release_state).replace(0, 1, "\2")).find("newer opgraft"), std::string::npos);
  EXPECT_NE(load(std::string(first_release_state).replace(4, 1, "\2")), "") << "more inputs than the operator has";
}

}  // namespace
}  // namespace opgraft::test
