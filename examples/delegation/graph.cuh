// Reads graphs: DIMACS's formats for shortest paths and for maximum flow, and Matrix Market.
#pragma once

#include <climits>
#include <string>
#include <vector>

#include "../matrix_market.cuh"
#include "../word_reader.cuh"

constexpr int kMostNodes = kMostRows;
constexpr int kMostArcs = kMostEntries;
constexpr int kNoNode = -1;

struct Arc {
  int from;  // Nodes count from 0.
  int to;
  double weight;  // Or capacity. From DIMACS, it is a whole number that fits an int.
};

// Loops and parallel arcs are kept.
struct Graph {
  int nodes = 0;
  std::vector<Arc> arcs;
  int source = kNoNode;  // A flow problem has these two, and they differ.
  int sink = kNoNode;
};

class DimacsReader {
 public:
  // `problem` is "sp" or "max".
  DimacsReader(const std::string& path, const std::string& problem)
      : file_(path, '#'), problem_(problem), is_flow_(problem == "max") {}

  Graph read() {
    const size_t arcs = read_problem();
    for (Words words; !(words = next()).empty();) {
      if (words[0] == "a") {
        if (graph_.arcs.size() == arcs) file_.fail("there are more arcs than the 'p' line says");
        read_arc(words);
      } else if (words[0] == "n" && is_flow_) {
        read_terminal(words);
      } else {
        file_.fail("a line starts with " + WordReader::quoted(words[0]) +
                   "; after the 'p' line, each needs 'a'" + (is_flow_ ? ", 'n'" : "") + " or 'c'");
      }
    }
    if (graph_.arcs.size() < arcs) {
      file_.fail("the file ends after " + std::to_string(graph_.arcs.size()) + " of the " +
                 std::to_string(arcs) + " arcs that the 'p' line says");
    }
    if (is_flow_ && graph_.source == kNoNode) file_.fail("there is no source; add 'n NODE s'");
    if (is_flow_ && graph_.sink == kNoNode) file_.fail("there is no sink; add 'n NODE t'");
    return std::move(graph_);
  }

 private:
  Words next() {
    Words words;
    do {
      words = file_.next_data();
    } while (!words.empty() && words[0][0] == 'c');
    return words;
  }

  // Returns the number of arcs.
  int read_problem() {
    const std::string form = "'p " + problem_ + " NODES ARCS'";
    const Words words = next();
    if (words.size() != 4 || words[0] != "p" || words[1] != problem_)
      file_.fail("expected " + form + " before all but comments");
    graph_.nodes = file_.integer(words[2], "the number of nodes", is_flow_ ? 2 : 1, kMostNodes);
    return file_.integer(words[3], "the number of arcs", 0, kMostArcs);
  }

  int node(const std::string& word) const {
    return file_.integer(word, "the node", 1, graph_.nodes) - 1;
  }

  void read_arc(const Words& words) {
    file_.require(words, 4, is_flow_ ? "'a FROM TO CAPACITY'" : "'a FROM TO WEIGHT'");
    const int from = node(words[1]), to = node(words[2]);
    const int weight = is_flow_ ? file_.integer(words[3], "the capacity", 0, INT_MAX)
                                : file_.integer(words[3], "the weight", -INT_MAX, INT_MAX);
    graph_.arcs.push_back({from, to, static_cast<double>(weight)});
  }

  void read_terminal(const Words& words) {
    if (words.size() != 3 || (words[2] != "s" && words[2] != "t"))
      file_.fail("expected 'n NODE s' or 'n NODE t'");
    const bool is_source = words[2] == "s";
    int& terminal = is_source ? graph_.source : graph_.sink;
    if (terminal != kNoNode)
      file_.fail(is_source ? "this is a second source" : "this is a second sink");
    terminal = node(words[1]);
    if (graph_.source == graph_.sink) file_.fail("the source and the sink must differ");
  }

  WordReader file_;
  std::string problem_;
  bool is_flow_;
  Graph graph_;
};

// An entry is an arc from its row to its column. A pattern's weights are 1.
inline Graph read_matrix_as_graph(const std::string& path) {
  const SparseMatrix matrix = MatrixMarketReader(path.c_str()).read(/*must_be_square=*/true);
  Graph graph;
  graph.nodes = matrix.rows;
  for (int row = 0; row < matrix.rows; ++row) {
    for (int entry = matrix.first_in_row[row]; entry < matrix.first_in_row[row + 1]; ++entry)
      graph.arcs.push_back({row, matrix.column_of[entry], matrix.values[entry]});
  }
  return graph;
}

// Either format, by its first word.
inline Graph read_weighted_graph(const std::string& path) {
  const Words first = WordReader(path, '#').next_line();
  const bool is_matrix = !first.empty() && first[0][0] == '%';
  return is_matrix ? read_matrix_as_graph(path) : DimacsReader(path, "sp").read();
}

inline Graph read_flow_network(const std::string& path) { return DimacsReader(path, "max").read(); }
