#pragma once

#include "device/tuning_record.h"
#include "ptx/ast.h"

namespace warpwise::tune {

/// Gives each attempt the name to write in its hints, and the chosen ones their entry in a plan.
/// `code` is the module as it was.
void name_and_plan(device::Reconvergence& account, const ptx::Module& code,
                   const ptx::Function& kernel);

}  // namespace warpwise::tune
