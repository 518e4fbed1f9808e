// A sparse matrix in compressed rows.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

constexpr int kMostRows = 1 << 24;  // And columns.
constexpr int kMostEntries = 1 << 26;

struct Entry {
  int row;
  int column;
  double value;
};

struct SparseMatrix {
  int rows;
  int columns;
  std::vector<int> first_in_row;  // And the end of the last.
  std::vector<int> column_of;     // Rising within a row.
  std::vector<float> values;
};

// Entries at one position are added up.
inline SparseMatrix compress(int rows, int columns, const std::vector<Entry>& entries) {
  std::vector<int> ends(rows + 1);
  for (const Entry& entry : entries) ++ends[entry.row + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::pair<int, double>> by_row(entries.size());
  for (const Entry& entry : entries) by_row[ends[entry.row]++] = {entry.column, entry.value};

  SparseMatrix matrix{rows, columns, {0}, {}, {}};
  auto next = by_row.begin();
  for (int row = 0; row < rows; ++row) {
    const auto end = by_row.begin() + ends[row];
    std::sort(next, end);
    while (next != end) {
      matrix.column_of.push_back(next->first);
      double sum = 0;
      for (; next != end && next->first == matrix.column_of.back(); ++next) sum += next->second;
      matrix.values.push_back(static_cast<float>(sum));
    }
    matrix.first_in_row.push_back(static_cast<int>(matrix.values.size()));
  }
  return matrix;
}
