// Reads a real matrix in NIST's Matrix Market format.
#pragma once

#include <cmath>
#include <initializer_list>
#include <string>
#include <vector>

#include "sparse.cuh"
#include "word_reader.cuh"

class MatrixMarketReader {
 public:
  explicit MatrixMarketReader(const char* path) : file_(path, '%') {}

  SparseMatrix read(bool must_be_square = false) {
    read_banner();
    const bool dense = format_ == "array";
    const Words size =
        file_.next_data(dense ? 2 : 3, dense ? "ROWS COLUMNS" : "ROWS COLUMNS ENTRIES");
    rows_ = file_.integer(size[0], "the number of rows", 1, kMostRows);
    columns_ = file_.integer(size[1], "the number of columns", 1, kMostRows);
    if (mirrored() && rows_ != columns_) file_.fail("a " + symmetry_ + " matrix must be square");
    if (must_be_square && rows_ != columns_) file_.fail("the matrix of a graph must be square");
    if (dense) {
      read_array();
    } else {
      read_coordinates(file_.integer(size[2], "the number of entries", 0, kMostStored));
    }
    if (!file_.next_data().empty()) file_.fail("there are more entries than the size line says");
    return compress(rows_, columns_, entries_);
  }

 private:
  static constexpr int kMostStored = kMostEntries / 2;  // Each may have a mirror image.
  static constexpr double kMostValue = 1e27;            // So that no product overflows a float.

  bool mirrored() const { return symmetry_ != "general"; }
  bool skew() const { return symmetry_ == "skew-symmetric"; }

  std::string one_of(const std::string& word, std::initializer_list<const char*> allowed) const {
    std::string list;
    for (const char* each : allowed) {
      if (word == each) return word;
      list += (list.empty() ? "" : ", ") + std::string(each);
    }
    file_.fail("the banner has " + WordReader::quoted(word) + " where it needs one of: " + list);
  }

  void read_banner() {
    Words words = file_.next_line();
    file_.drop_comment(words, 1);
    if (!words.empty() && words[0] == "%matrixmarket")
      file_.fail("the banner starts with one '%' and needs two: '%%MatrixMarket'");
    if (words.size() != 5 || words[0] != "%%matrixmarket")
      file_.fail("expected a banner such as '%%MatrixMarket matrix coordinate real general'");
    if (words[3] == "complex" || words[4] == "hermitian")
      file_.fail("complex matrices are not supported; save the real part as a real matrix");
    one_of(words[1], {"matrix"});
    format_ = one_of(words[2], {"coordinate", "array"});
    field_ = one_of(words[3], {"real", "double", "integer", "unsigned-integer", "pattern"});
    symmetry_ = one_of(words[4], {"general", "symmetric", "skew-symmetric"});
    if (field_ == "pattern" && (format_ == "array" || skew()))
      file_.fail("a pattern has no values, so it cannot be an array or skew-symmetric");
  }

  double value(const std::string& word) const {
    const double number = WordReader::parse(word);
    if (std::isnan(number))
      file_.fail(WordReader::quoted(word) + " is not a number such as -1.5 or 2e-3");
    if (std::fabs(number) > kMostValue)
      file_.fail(WordReader::quoted(word) + " is beyond 1e27; scale it down");
    if (field_ == "unsigned-integer" && number < 0)
      file_.fail(WordReader::quoted(word) + " is negative; change the banner to 'integer'");
    if (field_.find("integer") != std::string::npos && number != std::floor(number))
      file_.fail(WordReader::quoted(word) + " is not an integer; change the banner to 'real'");
    return number;
  }

  void add(int row, int column, double number) {
    entries_.push_back({row, column, number});
    if (mirrored() && row != column) entries_.push_back({column, row, skew() ? -number : number});
  }

  // Column by column, and only the lower triangle if it is mirrored. Zeros are left out.
  void read_array() {
    if (int64_t{rows_} * columns_ > kMostStored)
      file_.fail("an array may have at most " + std::to_string(kMostStored) + " elements");
    for (int column = 0; column < columns_; ++column) {
      for (int row = mirrored() ? column + skew() : 0; row < rows_; ++row) {
        const double number = value(file_.next_data(1, "one VALUE")[0]);
        if (number != 0) add(row, column, number);
      }
    }
  }

  // A mirrored matrix may give either triangle. With both, each entry would count twice.
  void read_coordinates(int count) {
    const bool pattern = field_ == "pattern";
    bool above = false, below = false;
    for (int index = 0; index < count; ++index) {
      const Words words =
          file_.next_data(pattern ? 2 : 3, pattern ? "ROW COLUMN" : "ROW COLUMN VALUE");
      const int row = file_.integer(words[0], "the row", 1, rows_) - 1;
      const int column = file_.integer(words[1], "the column", 1, columns_) - 1;
      const double number = pattern ? 1 : value(words[2]);
      above |= row < column;
      below |= row > column;
      if (mirrored() && above && below)
        file_.fail("both triangles have entries; keep one, or change the banner to 'general'");
      if (skew() && row == column && number != 0)
        file_.fail("the diagonal of a skew-symmetric matrix must be zero");
      add(row, column, number);
    }
  }

  WordReader file_;
  std::string format_, field_, symmetry_;
  int rows_ = 0, columns_ = 0;
  std::vector<Entry> entries_;
};
