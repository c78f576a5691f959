#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/options/member.hpp"
#include "base/options/spelling.hpp"
#include "base/options/storage.hpp"
#include "support/support.hpp"

namespace opgraft::options {
namespace {

enum class Roast { light, dark, burnt };

struct Coffee {
  std::optional<int> cups;
  std::optional<Roast> roast;
  std::optional<float> milk;
  Reals spoons;
  bool hot = true;
};

/// As it would be in a third release: `milk` came with the second, and "burnt" with the third.
const Table<Coffee> menu{
    {.member = OPGRAFT_MEMBER(Coffee::cups), .flag = "--cups", .stored = {"n"}, .range = {1, 9}, .preset = 2},
    {.member = OPGRAFT_MEMBER(Coffee::roast),
     .flag = "--roast",
     .stored = {"roast"},
     .words = {{"dark", Roast::dark}, {"light", Roast::light}, {"burnt", Roast::burnt, 3}},
     .preset = static_cast<int>(Roast::light)},
    {.member = OPGRAFT_MEMBER(Coffee::milk), .flag = "--milk", .stored = {"milk", 2}, .range = fraction, .preset = 0.F},
    {.member = OPGRAFT_MEMBER(Coffee::spoons), .flag = "--spoons", .range = positive, .count = Count::pairs},
    {.member = OPGRAFT_MEMBER(Coffee::hot), .negation = "--iced", .keyword = "warm"}};
const Spellings menu_spellings(menu);

std::string stored_form(const Coffee& given) {
  Coffee order = menu.defaults();
  menu.copy_stored(given, order);
  nlohmann::json json{{"version", version_needed(menu, &order)}};
  write_stored(menu, &order, json);
  return json.dump();
}

Coffee read_order(const char* text) {
  Coffee order = menu.defaults();
  read_stored(menu, nlohmann::json::parse(text), &order);
  return order;
}

TEST(OptionTable, KnowsWhetherAnyOptionIsGiven) {
  EXPECT_FALSE(menu.any_given({}));
  EXPECT_TRUE(menu.any_given({.cups = 2}));
  EXPECT_TRUE(menu.any_given({.spoons = {1, 2}}));
  EXPECT_TRUE(menu.any_given({.hot = false}));
  EXPECT_FALSE(menu.without("hot").any_given({.hot = false}));
}

TEST(OptionTable, RefusesWhatIsOutOfRange) {
  const auto refused = [](const Coffee& order, std::string_view message) {
    return test::fails_with([&] { menu.check_ranges(order); }, message);
  };
  EXPECT_NO_THROW(menu.check_ranges({.cups = 9, .roast = Roast::dark, .milk = 0, .spoons = {1e-30F, 1}}));
  EXPECT_TRUE(refused({.cups = 10}, "`cups` must lie between 1 and 9, but is 10"));
  EXPECT_TRUE(refused({.roast = static_cast<Roast>(3)}, "`roast` must be one of dark, light, burnt"));
  EXPECT_TRUE(refused({.milk = 1.1F}, "but is 1.1"));
  EXPECT_TRUE(refused({.milk = NAN}, "but is nan"));
  EXPECT_TRUE(refused({.spoons = {1}}, "pairs"));
  EXPECT_TRUE(refused({.spoons = {1, 0}}, "must be positive, but holds 0"));
  EXPECT_TRUE(refused({.spoons = {1, INFINITY}}, "but holds inf"));
}

TEST(OptionTable, WritesTheLowestVersionThatHoldsTheOptions) {
  EXPECT_EQ(stored_form({.spoons = {1, 1}}), R"({"n":2,"roast":"light","version":1})");
  EXPECT_EQ(stored_form({.cups = 5, .roast = Roast::dark, .milk = 0}), R"({"n":5,"roast":"dark","version":1})");
  EXPECT_EQ(stored_form({.milk = 0.5F}), R"({"milk":0.5,"n":2,"roast":"light","version":2})");
  EXPECT_EQ(stored_form({.roast = Roast::burnt}), R"({"n":2,"roast":"burnt","version":3})");
  EXPECT_EQ(newest_version(menu), 3);
}

TEST(OptionTable, DefaultsWhatIsMissingAndRefusesWhatIsUnknown) {
  EXPECT_TRUE(menu.same_stored(read_order(R"({"roast":"dark"})"), {.cups = 2, .roast = Roast::dark, .milk = 0}));
  EXPECT_FALSE(menu.same_stored(read_order(R"({"milk":0.5})"), menu.defaults()));
  EXPECT_TRUE(test::fails_with([] { read_order(R"({"roast":"green"})"); }, "roast 'green' is unknown"));
  EXPECT_TRUE(test::fails_with([] { read_order(R"({"n":0})"); }, "damaged"));
}

TEST(OptionTable, SpellsFlagsAsTheCallerDoes) {
  constexpr std::string_view message = "give --cups (--iced), not --cupsize, '--milk' or `brew --milk`";
  set_caller(Caller::command);
  EXPECT_EQ(spelled(message), message);
  set_caller(Caller::python);
  EXPECT_EQ(spelled(message), "give `cups` (`warm=False`), not --cupsize, '--milk' or `brew --milk`");
  set_caller(Caller::cpp);
  EXPECT_EQ(spelled(message), "give `cups` (`hot = false`), not --cupsize, '--milk' or `brew --milk`");
  EXPECT_TRUE(test::fails_with([] { fail("{} has no --milk", "my --milk.txt"); }, "my --milk.txt has no `milk`"));
}

}  // namespace
}  // namespace opgraft::options
