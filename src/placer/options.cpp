#include "placer/options.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace warpwise::placer {
namespace {

constexpr std::array<std::string_view, 6> kPolicyNames = {
    "paths", "greedy", "exhaustive", "full-profile", "latency-sum", "rules"};

std::string trimmed(std::string_view word) {
  const size_t first = word.find_first_not_of(" \t");
  if (first == std::string_view::npos) return "";
  return std::string(word.substr(first, word.find_last_not_of(" \t") + 1 - first));
}

Order parse_order(std::string_view item) {
  const size_t equals = item.rfind('=');
  Order order{trimmed(item.substr(0, equals))};
  if (equals != std::string_view::npos) order.memory = trimmed(item.substr(equals + 1));
  if (order.array.empty() || order.memory.empty()) {
    fail("'{}' is not ARRAY=MEMORY, such as arg0=texture", item);
  }
  return order;
}

}  // namespace

Policy parse_policy(std::string_view name) {
  const auto* const found = std::ranges::find(kPolicyNames, name);
  if (found != kPolicyNames.end()) return static_cast<Policy>(found - kPolicyNames.begin());
  std::string names;
  for (const std::string_view each : kPolicyNames) names += text("{}, ", each);
  fail("the placer is one of {}not '{}'", names, name);
}

std::vector<Order> parse_orders(std::string_view list) {
  std::vector<Order> orders;
  for (size_t start = 0; start <= list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    Order order = parse_order(list.substr(start, end - start));
    if (std::ranges::count(orders, order.array, &Order::array) != 0) {
      fail("{} is placed twice", order.array);
    }
    orders.push_back(std::move(order));
    start = end + 1;
  }
  return orders;
}

}  // namespace warpwise::placer
