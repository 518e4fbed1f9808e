#include "passes/random_graph.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace warpwise::test {
namespace {

constexpr uint32_t kCellsStart = 2;

std::string named(std::string_view pattern, std::string_view name) {
  return text(fmt::runtime(pattern), name);
}

uint32_t pick_bit(Random& random, uint32_t set) {
  for (uint32_t skip = random.below(count_bits(set)); skip > 0; --skip) set &= set - 1;
  return lowest_bit(set);
}

Step remember(uint32_t node) {
  return {text("mov.b32 %seen{}, %x;", node), [=](HostFrame& s) { s.seen[node] = s.x; }};
}

/// Reads a register that is written once, in a node that dominates this one.
Step recall(uint32_t node) {
  return {text("add.u32 %y, %y, %seen{};", node), [=](HostFrame& s) { s.y += s.seen[node]; }};
}

}  // namespace

RandomGraph::RandomGraph(uint64_t seed) : random_(seed), functions_(1 + random_.below(4)) {
  for (uint32_t index = 0; index < functions_.size(); ++index) {
    Function& function = functions_[index];
    function.name = text("graph{}_{}", seed, index);
    if (index > 0) function.argument = &random_convention(random_);
    if (index > 0 && !random_.one_in(4)) function.result = &random_convention(random_);
    function.start = initialisation(index == 0 ? 4 + random_.below(12) : 1 + random_.below(4));
    function.nodes.resize(index == 0 ? 4 + random_.below(9) : 2 + random_.below(4));
  }
  for (uint32_t index = 0; index < functions_.size(); ++index) {
    const bool reducible = random_.one_in(3);
    connect(functions_[index], reducible);
    fill(index, reducible);
  }
  for (uint32_t count = random_.pick({1U, 1U, 1U, 2U, 2U, 3U}); count > 0; --count) {
    predict(count > 1 || random_.one_in(8) ? random_.below(functions_.size()) : 0);
  }
}

/// The ways forwards come first, so that each way back can be chosen to close a loop.
void RandomGraph::connect(Function& function, bool reducible) {
  std::vector<Node>& nodes = function.nodes;
  const auto count = static_cast<uint32_t>(nodes.size());
  for (uint32_t index = 0; index < count; ++index) {
    Node& node = nodes[index];
    node.ancestors |= 1U << index;
    node.dominators |= 1U << index;
    function.order.push_back(index);
    if (index + 1 == count) break;

    const auto ahead = [&] { return index + 1 + random_.below(std::min(count - index - 1, 4U)); };
    const auto reach = [&](uint32_t target) {
      Node& next = nodes[target];
      next.dominators = next.ancestors == 0 ? node.dominators : next.dominators & node.dominators;
      next.ancestors |= node.ancestors;
    };
    const uint32_t kind = random_.below(8);
    if (kind == 0) node.targets = {index + 1, ahead(), ahead(), ahead()};
    if (kind > 4) node.targets = {ahead()};
    node.chance = 1 + random_.below(7);
    std::ranges::for_each(node.targets, reach);
    reach(index + 1);
  }
  add_ways_back(function, reducible);
  if (random_.one_in(2)) std::swap(function.order[1], function.order[1 + random_.below(count - 1)]);
}

void RandomGraph::add_ways_back(Function& function, bool reducible) {
  for (auto index = static_cast<uint32_t>(function.nodes.size()) - 1; index-- > 0;) {
    Node& node = function.nodes[index];
    if (node.targets.size() == 1 || (function.in_loops != 0 && random_.one_in(3))) continue;
    const uint32_t header = pick_bit(random_, reducible ? node.dominators : node.ancestors);
    irreducible_ |= (node.dominators >> header & 1) == 0;
    NodeSet loop = 0;
    for (const unsigned member : SetBits(node.ancestors)) {
      loop |= (function.nodes[member].ancestors >> header & 1) << member;
    }
    function.promising |= loop & (function.in_loops | ~node.dominators);
    function.in_loops |= loop;
    if (node.targets.empty()) node.targets.emplace_back();
    node.targets.back() = header;
    node.chance = 3 + random_.below(5);
  }
}

void RandomGraph::fill(uint32_t index, bool reducible) {
  Function& function = functions_[index];
  const auto later = static_cast<uint32_t>(functions_.size()) - index - 1;
  // The pass steers differently round code that polls, and refuses a callee that does so in a loop.
  const bool may_poll = random_.one_in(index == 0 ? 2 : 8);
  if (may_poll && random_.one_in(3)) function.locking = random_.below(function.nodes.size());
  for (uint32_t number = 0; number < function.nodes.size(); ++number) {
    std::vector<Step>& steps = function.nodes[number].steps;
    steps.push_back(remember(number));
    if (function.locking == number) steps.push_back(critical_section(random_));
    for (uint32_t count = random_.below(3); count > 0; --count) {
      steps.push_back(random_step(random_, may_poll));
    }
    if (reducible) steps.push_back(recall(pick_bit(random_, function.nodes[number].dominators)));
    if (later > 0 && random_.one_in(3)) {
      steps.push_back(call(function.callees.emplace_back(index + 1 + random_.below(later))));
    }
    if (random_.one_in(6)) steps.insert(steps.end(), {publish(), leave(function)});
    steps.push_back(scramble(random_));
  }
  function.nodes.back().steps.push_back(publish());
}

Step RandomGraph::call(uint32_t callee) {
  const Function& target = functions_[callee];
  const Convention* result = target.result;
  // The loads of a result cannot have a guard.
  const bool guarded = result == nullptr && random_.one_in(2);
  std::string ptx =
      text("{{ .param .b64 param0; st.param.b64 [param0], %base; {}; {}\n",
           named(target.argument->declaration, "in"), named(target.argument->send, "in"));
  if (result == nullptr) {
    ptx += text("{}call {}, (param0, in); }}", guarded ? "@%q " : "", target.name);
  } else {
    ptx += text("{}; call (out), {}, (param0, in); {} }}\nadd.u32 %x, %x, %a; xor.b32 %y, %y, %b;",
                named(result->declaration, "out"), target.name, named(result->receive, "out"));
  }
  return {ptx, [&target, guarded](HostFrame& s) {
            if (guarded && !s.q) return;
            const auto [x, y] = target.argument->pass(s.x, s.y);
            HostFrame inner{s.thread, x, y};
            interpret(target, inner);
            if (target.result == nullptr) return;
            const auto [a, b] = target.result->pass(inner.x, inner.y);
            s.x += a;
            s.y ^= b;
          }};
}

/// One thread in eight returns or exits.
Step RandomGraph::leave(const Function& function) {
  const bool exits = random_.one_in(3);
  const bool sends = function.result != nullptr && !exits;
  const std::string how =
      text("{} {};", sends ? named(function.result->send, "result") : "", exits ? "exit" : "ret");
  return {
      "setp.lt.u32 %p, %x, 0x20000000; " +
          (sends || random_.one_in(2) ? text("{{ @!%p bra stay; {} stay: # }}", how) : "@%p" + how),
      [exits](HostFrame& s) { (exits ? s.thread.exited : s.returned) = s.x >> 29 == 0; }};
}

/// Most predictions are of a place in a loop or a function, from before it. Some make no sense.
void RandomGraph::predict(uint32_t index) {
  Function& function = functions_[index];
  std::vector<Node>& nodes = function.nodes;
  const bool sensible = function.in_loops != 0 && !random_.one_in(10);
  const NodeSet points = function.promising != 0 ? function.promising : function.in_loops;
  uint32_t point = sensible ? pick_bit(random_, points) : random_.below(nodes.size());
  // A lane that waits while it holds the lock is the likeliest cause of a deadlock.
  if (function.locking && random_.one_in(2)) point = *function.locking;
  const Function* callee = !function.callees.empty() && random_.one_in(3)
                               ? &functions_[random_.pick(function.callees)]
                               : nullptr;
  uint32_t start =
      sensible ? pick_bit(random_, nodes[point].ancestors) : random_.below(nodes.size());
  if (callee != nullptr || random_.one_in(2)) start = 0;
  const uint32_t threshold = random_.one_in(3) ? 0 : 1 + random_.below(kWarpSize);

  if (random_.one_in(2)) {
    Guess guess{{function.name, start == 0 ? "" : text("node{}", start)},
                {function.name, text("node{}", point)},
                threshold};
    if (callee != nullptr) {
      guess.point = {callee->name,
                     random_.one_in(2) ? "" : text("node{}", random_.below(callee->nodes.size()))};
    }
    return guesses_.push_back(guess);
  }
  const std::string name = callee != nullptr ? callee->name : text("point{}", hints_++);
  const std::string marker = text("{{ .reg .pred warpwise_predict_{}_{}; }}", threshold, name);
  if (start == 0) {
    function.start.ptx += marker;
  } else {
    write_hint(function, start, marker);
  }
  if (callee != nullptr) return;
  write_hint(function, point, text("{{ .reg .pred warpwise_reconverge_0_{}; }}", name));
}

void RandomGraph::write_hint(Function& function, uint32_t node, std::string_view marker) {
  std::vector<Step>& steps = function.nodes[node].steps;
  std::string& ptx = steps[function.locking == node ? 1 : random_.below(steps.size())].ptx;
  const size_t slot = ptx.find(kHintSlot, random_.below(ptx.size()));
  ptx.insert(slot == std::string::npos ? 0 : slot, marker);
}

std::string RandomGraph::ending_of(const Function& function, uint32_t node) {
  if (node + 1 == function.nodes.size()) {
    return (function.result != nullptr ? named(function.result->send, "result") : "") + " ret;";
  }
  const std::vector<uint32_t>& targets = function.nodes[node].targets;
  const bool back = !targets.empty() && targets.back() <= node;
  std::string ptx = back ? "sub.s32 %fuel, %fuel, 1; " : "";
  if (targets.size() > 1) {
    ptx += text("cases{}: .branchtargets node{}, node{}, node{}, node{}; shr.u32 %a, %x, 30;\n",
                node, targets[0], targets[1], targets[2], targets[3]);
    if (back) ptx += "setp.lt.s32 %p, %fuel, 0; @%p min.u32 %a, %a, 2; ";
    return ptx + text("brx.idx %a, cases{};", node);
  }
  if (!targets.empty()) {
    ptx += text("setp.lt.u32 %p, %x, {}; {}@%p bra node{};", function.nodes[node].chance << 29,
                back ? "setp.ge.and.s32 %p, %fuel, 0, %p; " : "", targets[0]);
  }
  const auto next = std::ranges::find(function.order, node) + 1;
  const bool falls_through = next != function.order.end() && *next == node + 1;
  return falls_through ? ptx : ptx + text(" bra.uni node{};", node + 1);
}

std::string RandomGraph::print(const Function& function) {
  const Convention* argument = function.argument;
  std::string ptx;
  if (argument == nullptr) {
    ptx = text(".visible .entry {}(.param .b64 memory)", function.name);
  } else {
    const Convention* result = function.result;
    ptx = text(".func {}{}(.param .b64 memory, {})",
               result != nullptr ? text("({}) ", named(result->declaration, "result")) : "",
               function.name, named(argument->declaration, "argument"));
  }
  ptx += text(" {{\n{}\nld.param.b64 %base, [memory];\n{} mov.b32 %x, %a; mov.b32 %y, %b;\n{}\n",
              declarations(),
              argument != nullptr ? named(argument->receive, "argument")
                                  : "mov.u32 %b, %tid.x; mad.wide.u32 %wide, %b, 4, %base; "
                                    "ld.global.u32 %a, [%wide+8];",
              function.start.ptx);
  for (const uint32_t node : function.order) {
    ptx += text("node{}:\n", node);
    for (const Step& step : function.nodes[node].steps) ptx += step.ptx + "\n";
    ptx += ending_of(function, node) + "\n";
  }
  std::erase(ptx, kHintSlot);
  return ptx + "}\n";
}

bool RandomGraph::locks() const {
  return std::ranges::any_of(functions_,
                             [](const Function& each) { return each.locking.has_value(); });
}

std::string RandomGraph::ptx() const {
  std::string all;
  for (const Function& function : std::views::reverse(functions_)) all += print(function);
  return all;
}

void RandomGraph::interpret(const Function& function, HostFrame& frame) {
  function.start.run(frame);
  for (uint32_t index = 0; index < function.nodes.size();) {
    const Node& node = function.nodes[index];
    for (const Step& step : node.steps) {
      step.run(frame);
      if (frame.returned || frame.thread.exited) return;
    }
    const bool dry = !node.targets.empty() && node.targets.back() <= index && --frame.fuel < 0;
    if (node.targets.size() > 1) {
      index = node.targets[std::min(frame.x >> 30, dry ? 2U : 3U)];
    } else {
      const bool taken = !node.targets.empty() && !dry && frame.x >> 29 < node.chance;
      index = taken ? node.targets[0] : index + 1;
    }
  }
}

std::vector<uint32_t> RandomGraph::evaluate(std::vector<uint32_t> memory) const {
  for (uint32_t index = kCellsStart; index < memory.size(); ++index) {
    HostThread thread{memory[index]};
    HostFrame frame{thread, thread.cell, index - kCellsStart};
    interpret(functions_[0], frame);
    memory[index] = thread.cell;
    memory[1] += thread.shared;
  }
  return memory;
}

}  // namespace warpwise::test
