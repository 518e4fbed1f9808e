// The built-in firmware.

#include "firmware.h"
#include "history.h"
#include "warpwise/quco/policy.h"

using namespace warpwise::quco;

static History history;

void quco_main(const Table& table, const Request& request, Configuration& configuration) {
  if (history.recall(request, configuration)) return;
  configure(table, request, configuration);
  if (configuration.status == Status::kConfigured) history.remember(request, configuration);
}
