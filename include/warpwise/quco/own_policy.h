// Our policy: the choice that a model of the whole launch predicts to be fastest.

#pragma once

#include "warpwise/quco/paper_policy.h"

namespace warpwise::quco {

inline Choice choose_by_model(const Table& table, const Request& request,
                              Configuration& /*configuration*/) {
  return PaperPolicy(table, request).choose();
}

}  // namespace warpwise::quco
