#include <fstream>
#include <sstream>

#include "harness.hpp"

namespace opgraft::op {
namespace {

/// Engines in the field hold bytes like these. The file must never change.
std::string state_v1() {
  std::ostringstream bytes;
  bytes << std::ifstream(test::source_dir() / "tests/cpp/op/fixtures/state_v1.bin", std::ios::binary).rdbuf();
  return bytes.str();
}

auto loading(const std::string& bytes, std::string_view name = "Echo") {
  return [=] { Instance::deserialize(find_operator(name), bytes); };
}

TEST(State, TheFirstFormatStillOpens) {
  const Instance echo = Instance::deserialize(find_operator("Echo"), state_v1());
  EXPECT_EQ(run(echo, Device::cpu, {{{Type::float32, {0}}}})[0].values, (Numbers{-0x1p40, 7, 8, 50, -200}));
  EXPECT_EQ(echo.serialize(), state_v1());
}

TEST(State, OfEveryBuiltInOperatorOfTheFirstReleaseOpens) {
  std::ifstream table(test::source_dir() / "tests/fixtures/first_release/states.tsv");
  int count = 0;
  for (std::string name, given, hex; std::getline(table, name, '\t'); ++count) {
    std::getline(std::getline(table, given, '\t'), hex);
    const Operator op = find_operator(name);
    Attributes attributes;
    std::istringstream words(given);
    for (std::string key, value; std::getline(words >> std::ws, key, '=') >> value;) {
      attributes[key] = parse_value(*op.find_attribute(key), value);
    }
    std::string bytes;
    for (std::size_t at = 0; at < hex.size(); at += 2)
      bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
    EXPECT_EQ(Instance::deserialize(op, bytes).attributes(), Instance(op, attributes).attributes()) << name;
  }
  EXPECT_EQ(count, 11);
}

TEST(State, NamesItsOperatorAmongOtherBytes) {
  const std::vector<SavedName> names = saved_names("OPGR by chance, " + state_v1() + state_v1().substr(0, 10));
  ASSERT_EQ(names.size(), 1);
  EXPECT_EQ(names[0].domain, "sample");
  EXPECT_EQ(names[0].name, "Echo");
}

TEST(State, KeepsAFloatExactly) {
  const Operator add = find_operator("Test_Add_TRT");
  const Attributes attributes{{"alpha", Floats{2.1F}}};
  EXPECT_EQ(Instance::deserialize(add, Instance(add, attributes).serialize()).attributes(), attributes);
}

TEST(State, AnAttributeThatCameLaterTakesItsDefault) {
  std::string older = state_v1();
  older.resize(older.find("gains") - 4);
  older[older.find("big") - 8] = 4;
  EXPECT_EQ(Instance::deserialize(find_operator("Echo"), older).attributes().at("gains"), Value(Floats{}));
}

TEST(State, WhatIsNewerOrForeignIsRefused) {
  const auto edited = [](std::size_t position, char byte) { return state_v1().replace(position, 1, 1, byte); };
  EXPECT_TRUE(fails_with(loading(edited(4, 2)), "Echo: its saved state has format 2 and this opgraft reads 1"));
  EXPECT_TRUE(fails_with(loading(edited(0, 'X')), "was not written by opgraft"));
  EXPECT_TRUE(fails_with(loading(edited(state_v1().find("gains"), 'r')), "sets 'rains', an attribute that this build"));
  EXPECT_TRUE(fails_with(loading(state_v1(), "Zoom"), "belongs to version 1 of sample::Echo"));
  EXPECT_TRUE(fails_with(loading(state_v1() + "xy"), "has 2 bytes too many"));
}

TEST(State, EveryTruncationIsRefused) {
  const std::string whole = state_v1();
  for (std::size_t size = 4; size < whole.size(); ++size) {
    EXPECT_TRUE(fails_with(loading(whole.substr(0, size)), "is cut short")) << size;
  }
}

}  // namespace
}  // namespace opgraft::op
