#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::cli {

/// A command line, or part of one.
using Words = std::vector<std::string>;

/// The parts between separators, leaving out the empty ones.
Words split(std::string_view list, char separator);

std::string join(const Words& words, std::string_view separator);

/// Splits at spaces, honouring quotes and backslashes as a shell does, but expanding nothing.
/// Throws an Error if a quote is left open.
Words split_quoted(std::string_view line);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// Whether a word is one of these options, alone or followed by "=value".
bool has_option(const Words& words, std::initializer_list<std::string_view> names);

void append(Words& words, const Words& more);

}  // namespace warpwise::cli
