// Seeded flow networks, which differ in how many pushes meet at a node.
#pragma once

#include "../inputs.cuh"
#include "graph.cuh"

class NetworkMaker {
 public:
  NetworkMaker(int nodes, int seed) : count_(nodes), random_(seed) {}

  // A graph cut of a noisy image. A pixel has four neighbours, and leans to one of the terminals.
  Graph image() {
    const int side = static_cast<int>(std::sqrt(count_));
    start(side * side);
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const int x = pixel % side, y = pixel / side;
      const int shade = static_cast<int>(40 * std::sin(x / 4.0) * std::sin(y / 4.0));
      const int lean = shade + random_.below(121) - 60;
      lean > 0 ? add(graph_.source, pixel, lean) : add(pixel, graph_.sink, -lean);
      if (x > 0) add_both_ways(pixel, pixel - 1, 1 + random_.below(30));
      if (y > 0) add_both_ways(pixel, pixel - side, 1 + random_.below(30));
    }
    return graph_;
  }

  // Each customer may be served by three depots, which together can just about meet the demand.
  // There are `per_depot` customers to a depot.
  Graph supply(int per_depot) {
    const int depots = std::max(1, count_ / (per_depot + 1)), customers = count_ - depots;
    start(count_);
    for (int customer = 0; customer < customers; ++customer) {
      add(graph_.source, customer, 1 + random_.below(99));
      for (int choice = 0; choice < 3; ++choice)
        add(customer, customers + random_.below(depots), 1 + random_.below(99));
    }
    for (int depot = 0; depot < depots; ++depot)
      add(customers + depot, graph_.sink, 1 + random_.below(100 * per_depot));
    return graph_;
  }

 private:
  void start(int inner) { graph_ = {inner + 2, {}, inner, inner + 1}; }
  void add(int from, int to, int capacity) { graph_.arcs.push_back({from, to, 1.0 * capacity}); }
  void add_both_ways(int a, int b, int capacity) { add(a, b, capacity), add(b, a, capacity); }

  int count_;
  Random random_;
  Graph graph_;
};
