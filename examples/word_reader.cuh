// Reads a text file as lines of lower-case words. Its errors are `FILE:LINE: what`.
#pragma once

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

using Words = std::vector<std::string>;

class WordReader {
 public:
  // A comment runs from the character `comment` to the end of its line.
  WordReader(const std::string& path, char comment)
      : path_(path), file_(std::fopen(path.c_str(), "rb")), comment_(comment) {
    if (!file_) throw std::runtime_error(path_ + ": " + std::strerror(errno));
  }

  // The next line that is not blank. Empty at the end of the file.
  Words next_line() {
    Words words;
    while (words.empty() && read_line()) {
      if (number_ == 1 && line_.rfind(kByteOrderMark, 0) == 0) line_.erase(0, 3);
      for (size_t end = 0, start; (start = line_.find_first_not_of(" \t", end)) != line_.npos;) {
        end = line_.find_first_of(" \t", start);
        words.push_back(line_.substr(start, end - start));
      }
    }
    return words;
  }

  // From the first comment in the words after the first `kept`.
  void drop_comment(Words& words, size_t kept = 0) const {
    for (size_t index = kept; index < words.size(); ++index) {
      const size_t start = words[index].find(comment_);
      if (start == std::string::npos) continue;
      words[index].resize(start);
      words.resize(index + (start > 0));
    }
  }

  // The next line that has more than a comment. Empty at the end of the file.
  Words next_data() {
    for (Words words; !(words = next_line()).empty();) {
      drop_comment(words);
      if (!words.empty()) return words;
    }
    return {};
  }

  // The same, which must be there and have `count` words.
  Words next_data(size_t count, const char* form) {
    Words words = next_data();
    require(words, count, form);
    return words;
  }

  void require(const Words& words, size_t count, const char* form) const {
    if (words.empty()) fail(std::string("the file ends early; expected ") + form);
    if (words.size() != count) fail(std::string("expected ") + form + ", parted by spaces");
  }

  static std::string quoted(const std::string& word) { return "'" + word.substr(0, 40) + "'"; }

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
      fail(std::string(what) + " is " + quoted(word) + "; it must be a whole number from " +
           std::to_string(least) + " to " + std::to_string(most));
    }
    return static_cast<int>(number);
  }

  long line() const { return number_; }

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
  char comment_;
  std::string line_;
  long number_ = 0;
  bool after_return_ = false;
};
