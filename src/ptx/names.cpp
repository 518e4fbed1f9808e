#include "ptx/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

namespace warpwise::ptx {
namespace {

/// The C++ library refuses a name of over 1,024 letters, as CUTLASS's are. This reads a template's
/// own name, and leaves its arguments mangled so that instances still differ.
std::string with_mangled_arguments(const std::string& mangled) {
  std::string_view rest = std::string_view(mangled).substr(mangled.starts_with("_ZN") ? 3 : 2);
  std::string name;
  while (true) {
    size_t length = 0;
    const char* const word = std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr;
    rest.remove_prefix(static_cast<size_t>(word - rest.data()));
    if (length == 0 || length > rest.size()) break;
    name.append(name.empty() ? "" : "::").append(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  if (name.empty() || !rest.starts_with('I')) return mangled;
  return name.append("<").append(rest.substr(1)).append(">");
}

}  // namespace

std::string_view without_file_id(std::string_view name) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!name.starts_with(kPrefix)) return name;
  size_t length = 0;
  const char* digits_end =
      std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), length).ptr;
  const size_t start = static_cast<size_t>(digits_end - name.data()) + length + 2;
  return start < name.size() ? name.substr(start) : name;
}

std::string demangle(std::string_view name) {
  std::string result(without_file_id(name));
  // Any other name, such as "f", would be read as a type.
  if (!result.starts_with("_Z")) return result;
  if (char* demangled = abi::__cxa_demangle(result.c_str(), nullptr, nullptr, nullptr)) {
    result = demangled;
    std::free(demangled);
  } else {
    result = with_mangled_arguments(result);
  }
  // numba-cuda encodes its compiler's options in these tags, at great length.
  for (size_t tag = 0; (tag = result.find("[abi:", tag)) != std::string::npos;) {
    result.erase(tag, std::min(result.find(']', tag), result.size()) + 1 - tag);
  }
  return result;
}

std::string plain_name(std::string_view name) {
  const std::string demangled = demangle(name);
  std::string plain;
  int depth = 0;
  bool in_word = false;
  for (const char letter : demangled.substr(0, demangled.rfind(')'))) {
    if (letter == '<' || letter == '(' || letter == '[') ++depth;
    if (letter == '>' || letter == ')' || letter == ']') --depth;
    const bool belongs =
        depth == 0 && (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_');
    if (belongs && !in_word) plain.clear();
    if (belongs) plain += letter;
    in_word = belongs;
  }
  return plain;
}

}  // namespace warpwise::ptx
