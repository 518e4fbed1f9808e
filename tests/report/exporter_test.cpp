// No compiler gives a kernel such names as these, but a report must not depend on that.

#include "report/exporter.h"

#include <doctest/doctest.h>

#include "report/json_report.h"
#include "report/sample_launch.h"

namespace warpwise::report {
namespace {

std::string export_of(Exporter& exporter, const std::string& name) {
  const device::LaunchRecord record = test::sample_launch(name);
  exporter.opening();
  return exporter.launch(record, *parse_piece(JsonReport(test::sample_options()).launch(record)));
}

TEST_CASE("a name that looks like a formula stays text in CSV") {
  for (const std::string name : {"=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r\n =1"}) {
    CHECK(export_of(*make_csv_exporter(), name).starts_with("0,\"'" + name + "\",\"completed\","));
  }
  CHECK(export_of(*make_csv_exporter(), "a\",=1\n\xff").starts_with("0,\"a\"\",=1\n\uFFFD\","));
}

TEST_CASE("a name cannot end the page's data, or a string of the trace") {
  const std::string name = "</script><!--\"\n\xff";
  const std::string page = export_of(*make_html_exporter({"app"}, std::nullopt), name);
  CHECK(page.find('<') == std::string::npos);
  CHECK(page.find("\"\\u003c/script>\\u003c!--\\\"\\n\uFFFD\"") != std::string::npos);
  CHECK(export_of(*make_trace_exporter(), name).find("\"</script><!--\\\"\\n\uFFFD\"") !=
        std::string::npos);
}

}  // namespace
}  // namespace warpwise::report
