#include "report/source_text.h"

#include <doctest/doctest.h>

#include "spec/scratch.h"

namespace warpwise::report {
namespace {

TEST_CASE("a source line is the same with any line ending") {
  const testing::Scratch scratch;
  for (const char* source : {"one\n\n\ttwo \nend", "\xEF\xBB\xBFone\r\n\r\n\ttwo \r\nend\r\n",
                             "one\r\r\ttwo \rend\r", "one\r\n\r\ttwo \nend"}) {
    const std::string path = scratch.write("a.cu", source);
    std::string lines;
    for (uint32_t line = 0; line <= 6; ++line) lines += source_line(path, line) + '|';
    CHECK(lines == "|one||two|end|||");
  }
}

}  // namespace
}  // namespace warpwise::report
