// The host's side of both forms of the sparse matrix-vector product.
#pragma once

#include <cfloat>
#include <filesystem>

#include "../inputs.cuh"
#include "../matrix_market.cuh"

// banded: each row has a run of columns round the diagonal. random: positions are uniform.
// power-law: a few scattered columns have most entries, as links to popular pages do.
inline SparseMatrix generate(const std::string& kind, int rows, int columns, int per_row) {
  const bool banded = kind == "banded", uniform = kind == "random";
  Random random(1);
  std::vector<Entry> entries;
  entries.reserve(size_t{1} * rows * per_row);
  for (int index = 0; index < rows * per_row; ++index) {
    int row = index / per_row, column = 0;
    if (banded) {
      column = static_cast<int>(int64_t{row} * columns / rows) + index % per_row - per_row / 2;
    } else {
      row = random.below(rows);
      column = uniform ? random.below(columns) : scramble(popular_index(random, columns)) % columns;
    }
    if (column >= 0 && column < columns) entries.push_back({row, column, random.between(-1, 1)});
  }
  return compress(rows, columns, entries);
}

inline bool names_a_file(const char* word, const std::vector<std::string>& kinds) {
  if (std::count(kinds.begin(), kinds.end(), word) != 0) return false;
  return std::strpbrk(word, "./") != nullptr || std::filesystem::exists(word);
}

inline SparseMatrix matrix_from(int argc, char** argv, int rows, int columns, int per_row) {
  try {
    const std::vector<std::string> kinds = {"random", "banded", "power-law"};
    if (argc == 2 && names_a_file(argv[1], kinds)) return MatrixMarketReader(argv[1]).read();
    const Arguments arguments(
        argc, argv, kinds,
        {{"ROWS", rows, kMostRows}, {"COLUMNS", columns, kMostRows}, {"PER_ROW", per_row, 4096}},
        " | FILE.mtx");
    if (int64_t{arguments.size(0)} * arguments.size(2) > kMostEntries)
      throw std::runtime_error("ROWS times PER_ROW may be at most " + std::to_string(kMostEntries));
    return generate(arguments.kind(), arguments.size(0), arguments.size(1), arguments.size(2));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    std::exit(2);
  }
}

using SpmvKernel = void (*)(const int*, const int*, const float*, const float*, int, float*);

inline int multiply_and_check(const SparseMatrix& matrix, SpmvKernel kernel, int blocks,
                              int block) {
  std::printf("%d x %d, %zu entries\n", matrix.rows, matrix.columns, matrix.values.size());
  std::vector<float> x(matrix.columns);
  for (int column = 0; column < matrix.columns; ++column) x[column] = 1 + column % 251;

  const DeviceArray first_in_row(matrix.first_in_row), column_of(matrix.column_of);
  const DeviceArray values(matrix.values), device_x(x);
  const DeviceArray<float> out(matrix.rows);
  kernel<<<blocks, block>>>(first_in_row.get(), column_of.get(), values.get(), device_x.get(),
                            matrix.rows, out.get());

  const std::vector<float> y = out.download();
  int wrong = 0;
  for (int row = 0; row < matrix.rows; ++row) {
    const int first = matrix.first_in_row[row], end = matrix.first_in_row[row + 1];
    double expected = 0, scale = FLT_MIN;
    for (int i = first; i < end; ++i) {
      const double term = double{matrix.values[i]} * x[matrix.column_of[i]];
      expected += term;
      scale += std::fabs(term);
    }
    wrong += !within(y[row], expected, (end - first) * FLT_EPSILON, scale);
  }
  return finish(y, wrong);
}
