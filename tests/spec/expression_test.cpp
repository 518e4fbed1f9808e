#include <algorithm>
#include <array>
#include <functional>
#include <random>
#include <utility>

#include "spec/formula.h"
#include "spec/load.h"
#include "spec/scratch.h"

namespace warpwise::spec {
namespace {

using namespace testing;

double value_of(const std::string& source) {
  return Formula(source, "f").value([](const Term&) { return 7.0; });
}

Memory memory_with(const std::string& rule) {
  return load_gpu("h100", {"memory.global.block_bytes=16", "memory.global.banks=5",
                           text("memory.global.serialise='{}'", rule)})
      .memory.memories[0];
}

TEST_CASE("an expression has the value that the compiler gives it") {
#define SAME(expression) CHECK(value_of(#expression) == static_cast<double>(expression))
  const double x = 7;
  using std::max, std::min;
  SAME(1 + 2 * x - 4 / .5);
  SAME(100 - x - 3);
  SAME(100 / x / 2);
  SAME(-x * -(2 + +1));
  SAME(!x + !0 + !!x);
  SAME(x > 9 ? 1 : x > 5 ? 2 : 3);
  SAME(x > 1 ? x > 9 ? 4 : 5 : 6);
  SAME(min(x, 2.5) + max(x, 1e1) + floor(x / 2));
  SAME(0x1F + 0X10 + 1.5e-3 + true + false);
#undef SAME
  CHECK(value_of("7 / 2 + 7.5 % 2") == 5);
  CHECK(value_of("1 || 0 && 0") == 1);
  CHECK(value_of("max(1,\r\n\t9, 3)") == 9);
}

TEST_CASE("a malformed expression is refused with its column") {
  CHECK(error_of([] { value_of("1 +\n* 2"); }) ==
        "f, column 5: expected a number, a name or '(', not \"*\"\n  1 + * 2\n      ^");
  std::string long_sum = "1";
  for (int i = 0; i < 100; ++i) long_sum += "+1";
  for (const auto& [source, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"", "column 1: expected a number, a name or '(', but the expression ends"},
           {"(1 + 2", "column 7: expected ')'"},
           {"1 ? 2", "column 6: expected ':'"},
           {"a = b", "column 3: expected an operator, not \"=\""},
           {"a and b", "column 3: expected an operator, not \"and\""},
           {"1 \xE2\x88\x92 2", "column 3: expected an operator, not a character outside ASCII"},
           {"2 * 48KiB", "column 5: '48KiB' is not a number"},
           {"1.2.3", "'1.2.3' is not a number"},
           {"1e999", "'1e999' is not a number"},
           {"0x", "'0x' is not a number"},
           {"sqrt(4)", "column 1: unknown function 'sqrt'"},
           {"min(4)", "column 6: expected ','"},
           {"floor(4, 2)", "column 8: expected ')'"},
           {"1 << 2", "column 3: only serialise has operators on bits"},
           {std::string(900, '('), "nested more than 32 deep"},
           {std::string(900, '-'), "nested more than 32 deep"},
           {std::string(1001, ' '), "longer than the limit of 1000 characters"},
           {long_sum, "more than 200 numbers, names and operators"},
       }) {
    check_contains(error_of([&input = source] { value_of(input); }), message);
  }
}

TEST_CASE("any row of tokens gives a value, or an error with a column") {
  const std::array tokens = {"(", ")", "1", "0x", ".", "e", "a.b", "min(", ",",  "?",   ":",
                             "-", "!", "<", "=",  "&", "/", "0",   " ",    "\n", "\xFF"};
  std::mt19937 random(1);
  int values = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string source;
    for (size_t left = random() % 8; left > 0; --left) source += tokens[random() % tokens.size()];
    const std::string error = error_of([&] { value_of(source); });
    if (error == "no error") ++values;
    REQUIRE_MESSAGE((error == "no error" || error.starts_with("f, column ")), source);
  }
  CHECK(values > 100);
}

struct Pair {
  LaneAddress first;
  LaneAddress second;
  int64_t bytes = 0;
};

/// A random rule, as text with only the brackets that C needs, and as code. Its numbers are too
/// small to overflow.
struct Rule {
  std::string source;
  int precedence = 0;
  std::function<int64_t(const Pair&)> value;

  std::string within(int least) const { return precedence < least ? "(" + source + ")" : source; }
};

constexpr int kPrefixPrecedence = 11;

Rule random_leaf(std::mt19937& random) {
  const auto leaf = [](std::string source, auto value) {
    return Rule{std::move(source), kPrefixPrecedence, value};
  };
  const auto number = static_cast<int64_t>(random() % 9);
  const std::array leaves = {
      leaf("address1", [](const Pair& p) { return p.first.address; }),
      leaf("address2", [](const Pair& p) { return p.second.address; }),
      leaf("block1", [](const Pair& p) { return p.first.address / 16; }),
      leaf("block2", [](const Pair& p) { return p.second.address / 16; }),
      leaf("lane1", [](const Pair& p) { return p.first.lane; }),
      leaf("lane2", [](const Pair& p) { return p.second.lane; }),
      leaf("bytes", [](const Pair& p) { return p.bytes; }),
      leaf("banks", [](const Pair&) { return 5; }),
      leaf("sm.subcores", [](const Pair&) { return 4; }),
      leaf(text("{}", number), [number](const Pair&) { return number; }),
  };
  return leaves[random() % leaves.size()];
}

struct Binary {
  const char* spelling;
  int precedence;
  int64_t (*value)(int64_t, int64_t);
};

#define C_OPERATOR(op, precedence)                                          \
  Binary {                                                                  \
#op, precedence, [](int64_t a, int64_t b) -> int64_t { return a op b; } \
  }
const std::array kBinaries = {
    C_OPERATOR(||, 1),
    C_OPERATOR(&&, 2),
    C_OPERATOR(|, 3),
    C_OPERATOR(^, 4),
    C_OPERATOR(&, 5),
    C_OPERATOR(==, 6),
    C_OPERATOR(!=, 6),
    C_OPERATOR(<, 7),
    C_OPERATOR(<=, 7),
    C_OPERATOR(>, 7),
    C_OPERATOR(>=, 7),
    C_OPERATOR(+, 9),
    C_OPERATOR(-, 9),
    C_OPERATOR(*, 10),
    Binary{"/", 10, [](int64_t a, int64_t b) { return b == 0 ? 0 : a / b; }},
    Binary{"%", 10, [](int64_t a, int64_t b) { return b == 0 ? 0 : a % b; }},
};
#undef C_OPERATOR

Rule random_rule(std::mt19937& random, int depth) {
  if (depth == 0) return random_leaf(random);
  const Rule a = random_rule(random, depth - 1);
  const Rule b = random_rule(random, depth - 1);
  const auto x = a.value;
  const auto y = b.value;
  const std::string operand = a.within(kPrefixPrecedence);
  const auto tight = [](std::string source, const auto& value) {
    return Rule{std::move(source), kPrefixPrecedence, value};
  };
  switch (random() % 24) {
    case 0: return tight("- " + operand, [x](const Pair& p) { return -x(p); });
    case 1: return tight("!" + operand, [x](const Pair& p) { return x(p) == 0; });
    case 2: return tight("~" + operand, [x](const Pair& p) { return ~x(p); });
    case 3:
      return tight(text("min({}, {})", a.source, b.source),
                   [x, y](const Pair& p) { return std::min(x(p), y(p)); });
    case 4:
      return tight(text("max({}, {})", a.source, b.source),
                   [x, y](const Pair& p) { return std::max(x(p), y(p)); });
    case 5: return {a.within(8) + " >> 3 - 1", 8, [x](const Pair& p) { return x(p) >> 2; }};
    case 6: return {a.within(8) + " << 0 + 1", 8, [x](const Pair& p) { return x(p) * 2; }};
    case 7: {
      const Rule c = random_rule(random, depth - 1);
      return {text("{} ? {} : {}", a.within(1), b.source, c.source), 0,
              [x, y, z = c.value](const Pair& p) { return x(p) != 0 ? y(p) : z(p); }};
    }
    default: {
      const Binary op = kBinaries[random() % kBinaries.size()];
      return {text("{} {} {}", a.within(op.precedence), op.spelling, b.within(op.precedence + 1)),
              op.precedence, [x, y, op](const Pair& p) { return op.value(x(p), y(p)); }};
    }
  }
}

size_t plain_count(const Rule& rule, const std::vector<LaneAddress>& lanes, uint32_t bytes) {
  std::vector<std::vector<LaneAddress>> transactions;
  for (const LaneAddress& lane : lanes) {
    const auto open = std::ranges::find_if(transactions, [&](const auto& members) {
      return std::ranges::none_of(members, [&](const LaneAddress& member) {
        return rule.value({member, lane, bytes}) != 0;
      });
    });
    (open == transactions.end() ? transactions.emplace_back() : *open).push_back(lane);
  }
  return transactions.size();
}

TEST_CASE("random rules count as plain code does") {
  std::mt19937 random(6);
  int telling = 0;
  for (int trial = 0; trial < 400; ++trial) {
    Rule rule = random_rule(random, 1 + trial % 3);
    // Most numbers are true, which would hide a wrong one.
    if (trial % 2 == 0) {
      rule = {rule.within(10) + " % 3 == 1", 6,
              [whole = rule.value](const Pair& p) { return whole(p) % 3 == 1; }};
    }
    INFO(rule.source);
    const Memory memory = memory_with(rule.source);
    for (const uint32_t bytes : {1, 4, 16}) {
      std::vector<LaneAddress> lanes;
      for (uint32_t lane = 0; lane < 32; ++lane) {
        if (bytes == 4 || random() % 2 == 0) lanes.push_back({lane, random() % 100});
      }
      const size_t expected = plain_count(rule, lanes, bytes);
      REQUIRE(count_transactions(memory, lanes, bytes) == expected);
      if (expected > 1 && expected < lanes.size()) ++telling;
    }
  }
  CHECK(telling > 400);
}

TEST_CASE("no arithmetic in a rule is undefined") {
  const std::array<LaneAddress, 2> lanes = {{{0, uint64_t{1} << 63}, {1, UINT64_MAX}}};
  for (const char* truth : {"address1 / address2 == address1", "address1 % address2 == 0",
                            "lane2 / lane1 == 0 && lane2 % lane1 == 0", "address1 * 2 == 0",
                            "address1 - 1 > 0", "lane2 << 65 == 2", "address1 >> address2 == -1"}) {
    CHECK_MESSAGE(count_transactions(memory_with(truth), lanes, 4) == 2, truth);
  }
  CHECK(count_transactions(memory_with("true"), {}, 4) == 0);
}

}  // namespace
}  // namespace warpwise::spec
