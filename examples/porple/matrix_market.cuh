// Reads a real matrix in NIST's Matrix Market format.
#pragma once

#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "sparse.cuh"

// A text file as lines of lower-case words. Its errors are `FILE:LINE: what`.
class WordReader {
 public:
  explicit WordReader(const char* path) : path_(path), file_(std::fopen(path, "rb")) {
    if (!file_) throw std::runtime_error(path_ + ": " + std::strerror(errno));
  }

  // The next line that is not blank. Empty at the end of the file.
  std::vector<std::string> next_line() {
    std::vector<std::string> words;
    while (words.empty() && read_line()) {
      if (number_ == 1 && line_.rfind(kByteOrderMark, 0) == 0) line_.erase(0, 3);
      for (size_t end = 0, start; (start = line_.find_first_not_of(" \t", end)) != line_.npos;) {
        end = line_.find_first_of(" \t", start);
        words.push_back(line_.substr(start, end - start));
      }
    }
    return words;
  }

  [[noreturn]] void fail(const std::string& what) const {
    throw std::runtime_error(path_ + ":" + std::to_string(std::max(number_, 1L)) + ": " + what);
  }

 private:
  static constexpr size_t kMostLineBytes = 1 << 16;
  static constexpr const char* kByteOrderMark = "\xef\xbb\xbf";
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  bool read_line() {
    line_.clear();
    int byte = std::getc(file_.get());
    if (byte == '\n' && after_return_) byte = std::getc(file_.get());
    if (byte != EOF) ++number_;
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = std::getc(file_.get())) {
      if (std::iscntrl(byte) && byte != '\t')
        fail("this is not plain text; unpack the file, or save it as ASCII or UTF-8");
      if (line_.size() == kMostLineBytes)
        fail("a line may have at most " + std::to_string(kMostLineBytes) + " bytes");
      line_ += static_cast<char>(std::tolower(byte));
    }
    if (std::ferror(file_.get())) fail(std::strerror(errno));
    after_return_ = byte == '\r';
    return byte != EOF || !line_.empty();
  }

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  std::string line_;
  long number_ = 0;
  bool after_return_ = false;
};

class MatrixMarketReader {
 public:
  explicit MatrixMarketReader(const char* path) : file_(path) {}

  SparseMatrix read() {
    read_banner();
    const bool dense = format_ == "array";
    const Words size = next_data(dense ? 2 : 3, dense ? "ROWS COLUMNS" : "ROWS COLUMNS ENTRIES");
    rows_ = integer(size[0], "the number of rows", 1, kMostRows);
    columns_ = integer(size[1], "the number of columns", 1, kMostRows);
    if (mirrored() && rows_ != columns_) file_.fail("a " + symmetry_ + " matrix must be square");
    if (dense) {
      read_array();
    } else {
      read_coordinates(integer(size[2], "the number of entries", 0, kMostStored));
    }
    if (!next_data().empty()) file_.fail("there are more entries than the size line says");
    return compress(rows_, columns_, entries_);
  }

 private:
  using Words = std::vector<std::string>;
  static constexpr int kMostStored = kMostEntries / 2;  // Each may have a mirror image.
  static constexpr double kMostValue = 1e27;            // So that no product overflows a float.

  bool mirrored() const { return symmetry_ != "general"; }
  bool skew() const { return symmetry_ == "skew-symmetric"; }

  static std::string quoted(const std::string& word) { return "'" + word.substr(0, 40) + "'"; }

  std::string one_of(const std::string& word, std::initializer_list<const char*> allowed) const {
    std::string list;
    for (const char* each : allowed) {
      if (word == each) return word;
      list += (list.empty() ? "" : ", ") + std::string(each);
    }
    file_.fail("the banner has " + quoted(word) + " where it needs one of: " + list);
  }

  // From the first '%' in the words after the first `kept`.
  static void drop_comment(Words& words, size_t kept = 0) {
    for (size_t index = kept; index < words.size(); ++index) {
      const size_t start = words[index].find('%');
      if (start == std::string::npos) continue;
      words[index].resize(start);
      words.resize(index + (start > 0));
    }
  }

  void read_banner() {
    Words words = file_.next_line();
    drop_comment(words, 1);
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

  Words next_data() {
    for (Words words; !(words = file_.next_line()).empty();) {
      drop_comment(words);
      if (!words.empty()) return words;
    }
    return {};
  }

  Words next_data(size_t count, const char* form) {
    Words words = next_data();
    if (words.empty()) file_.fail(std::string("the file ends early; expected ") + form);
    if (words.size() != count) file_.fail(std::string("expected ") + form + ", parted by spaces");
    return words;
  }

  // NaN if the word is no decimal number.
  static double parse(std::string digits) {
    std::replace(digits.begin(), digits.end(), 'd', 'e');  // Fortran's exponent.
    char* rest = nullptr;
    const double number = std::strtod(digits.c_str(), &rest);
    const bool is_decimal = digits.find_first_not_of("0123456789+-.e") == digits.npos;
    return *rest == '\0' && is_decimal ? number : NAN;
  }

  // It may be written as a real, as numpy's savetxt does.
  int integer(const std::string& word, const char* what, int least, int most) const {
    const double number = parse(word);
    if (number != std::floor(number) || number < least || number > most) {
      file_.fail(std::string(what) + " is " + quoted(word) + "; it must be a whole number from " +
                 std::to_string(least) + " to " + std::to_string(most));
    }
    return static_cast<int>(number);
  }

  double value(const std::string& word) const {
    const double number = parse(word);
    if (std::isnan(number)) file_.fail(quoted(word) + " is not a number such as -1.5 or 2e-3");
    if (std::fabs(number) > kMostValue) file_.fail(quoted(word) + " is beyond 1e27; scale it down");
    if (field_ == "unsigned-integer" && number < 0)
      file_.fail(quoted(word) + " is negative; change the banner to 'integer'");
    if (field_.find("integer") != std::string::npos && number != std::floor(number))
      file_.fail(quoted(word) + " is not an integer; change the banner to 'real'");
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
        const double number = value(next_data(1, "one VALUE")[0]);
        if (number != 0) add(row, column, number);
      }
    }
  }

  // A mirrored matrix may give either triangle. With both, each entry would count twice.
  void read_coordinates(int count) {
    const bool pattern = field_ == "pattern";
    bool above = false, below = false;
    for (int index = 0; index < count; ++index) {
      const Words words = next_data(pattern ? 2 : 3, pattern ? "ROW COLUMN" : "ROW COLUMN VALUE");
      const int row = integer(words[0], "the row", 1, rows_) - 1;
      const int column = integer(words[1], "the column", 1, columns_) - 1;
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
