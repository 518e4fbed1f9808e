#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "passes/random_steps.h"

namespace warpwise::test {

/// A kernel and its functions, each a random control-flow graph that every thread walks in its own
/// way until its fuel runs out. Some hints are written in it.
///
/// The kernel takes the address of a lock, a word that the lock guards, and a word for each thread.
class RandomGraph {
 public:
  struct Label {
    std::string function;
    std::string name;
  };
  /// A prediction that is not written as a hint. A point with no label is a function's entry.
  struct Guess {
    Label start;
    Label point;
    uint32_t threshold = 0;
  };

  explicit RandomGraph(uint64_t seed);
  RandomGraph(const RandomGraph&) = delete;  // Its calls point into it.
  RandomGraph& operator=(const RandomGraph&) = delete;

  /// Without a module's header. The names of functions differ from seed to seed.
  std::string ptx() const;
  const std::vector<Guess>& guesses() const { return guesses_; }
  bool irreducible() const { return irreducible_; }
  bool locks() const;

  /// The memory after a launch of one block, with no help from the simulator.
  std::vector<uint32_t> evaluate(std::vector<uint32_t> memory) const;

 private:
  using NodeSet = uint32_t;

  struct Node {
    std::vector<Step> steps;
    /// A branch takes its target with a chance in eighths. A switch has four. Lanes take the last
    /// target only while they have fuel, if it leads back.
    std::vector<uint32_t> targets;
    uint32_t chance = 8;
    NodeSet ancestors = 0;  // These two have the node itself, and leave out the ways back.
    NodeSet dominators = 0;
  };

  struct Function {
    std::string name;
    const Convention* argument = nullptr;  // None for the kernel.
    const Convention* result = nullptr;
    Step start;
    std::vector<Node> nodes;
    std::vector<uint32_t> order;  // Of the nodes in the text.
    NodeSet in_loops = 0;
    NodeSet promising = 0;  // In two loops, or skipped in some trips of one.
    std::vector<uint32_t> callees;
    std::optional<uint32_t> locking;  // The node whose second step is a critical section.
  };

  void connect(Function& function, bool reducible);
  void add_ways_back(Function& function, bool reducible);
  void fill(uint32_t index, bool reducible);
  Step call(uint32_t callee);
  Step leave(const Function& function);
  void predict(uint32_t index);
  void write_hint(Function& function, uint32_t node, std::string_view marker);

  static std::string ending_of(const Function& function, uint32_t node);
  static std::string print(const Function& function);
  static void interpret(const Function& function, HostFrame& frame);

  Random random_;
  std::vector<Function> functions_;  // The kernel is first, and each calls only later ones.
  std::vector<Guess> guesses_;
  uint32_t hints_ = 0;
  bool irreducible_ = false;
};

}  // namespace warpwise::test
