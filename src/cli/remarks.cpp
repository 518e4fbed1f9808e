#include "cli/remarks.h"

#include "base/error.h"
#include "cli/console.h"
#include "ptx/names.h"

namespace warpwise::cli {

void say_remarks(std::string_view subject, std::span<const passes::Remark> remarks) {
  for (const passes::Remark& remark : remarks) {
    const std::string point =
        remark.callee.empty() ? to_text(remark.point) : ptx::demangle(remark.callee);
    say(text("{}: applied {} from {} at {}, threshold {}", subject, name_of(remark.pattern),
             to_text(remark.start), point, remark.threshold));
    if (!remark.warning.empty()) say(text("warning: {}: {}", point, remark.warning));
  }
}

void say_no_hints(std::string_view subject) {
  say(
      text("note: there is no WARPWISE_PREDICT in {}, so nothing was changed. Without hints, use "
           "`warpwise run --apply reconverge --save-plan FILE`, then `warpwise nvcc --plan FILE`",
           subject));
}

}  // namespace warpwise::cli
