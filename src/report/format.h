#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Figures and users' text, as people read them in a terminal.

namespace warpwise::report {

std::string with_commas(uint64_t value);     // 1,234,567
std::string format_bytes(uint64_t bytes);    // 1.50 KiB
std::string format_duration(double ns);      // 5.17 us
std::string format_bandwidth(double per_s);  // 25.3 GB/s
std::string format_percent(double share);    // 12.5%

/// "1 launch", "2,000 launches".
std::string counted(uint64_t count, std::string_view one, std::string_view many);

/// Text that cannot act on a terminal: control characters, marks that reorder text and bytes that
/// are not UTF-8 become escapes such as \x1b, and tabs become spaces.
std::string printable(std::string_view untrusted);

/// The same, but line breaks are kept.
std::string printable_lines(std::string_view untrusted);

/// Cuts printable text to about `columns`, ending it with "..." if anything is lost.
std::string shorten(std::string_view printable_text, size_t columns);

/// Fits a printable C++ name into `columns`. Namespaces go first, then what is most deeply nested
/// in brackets.
std::string shorten_name(std::string_view name, size_t columns);

}  // namespace warpwise::report
