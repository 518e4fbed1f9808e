#include "cli/remarks.h"

#include "base/error.h"
#include "cli/console.h"
#include "ptx/names.h"

namespace warpwise::cli {

void say_remarks(std::string_view subject, std::span<const passes::Remark> remarks) {
  for (const passes::Remark& remark : remarks) {
    say(text("{}: applied {}", subject, to_text(remark)));
    if (remark.warning.empty()) continue;
    say(text("warning: {}: {}",
             remark.callee.empty() ? to_text(remark.point) : ptx::demangle(remark.callee),
             remark.warning));
  }
}

void say_no_hints(std::string_view subject) {
  say(
      text("note: there is no WARPWISE_PREDICT in {}, so nothing was changed. Without hints, use "
           "`warpwise run --apply reconverge --save-plan FILE`, then `warpwise nvcc --plan FILE`",
           subject));
}

}  // namespace warpwise::cli
