#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "cli/words.h"
#include "passes/reconverge/reconverge.h"

// cicc is the step of nvcc that turns device code into PTX. For --apply and --plan, nvcc runs
// warpwise-nvcc under that name instead, once for each source and architecture, perhaps in
// parallel.

namespace warpwise::cli {

/// What `warpwise nvcc` asks of its stand-ins for cicc.
struct CiccOrders {
  std::string real_cicc;
  std::string journal;  // A file to which they add what they did.
  std::string plan;     // A file. If there is none, the hints are applied.
  passes::Steering steering = passes::Steering::kVotes;
};

/// As NAME=VALUE, which no shell reads.
Words environment_for(const CiccOrders& orders);

/// What they did, all together.
struct CiccJournal {
  bool compiled = false;
  bool found_hints = false;
  bool failed = false;       // warpwise did, as opposed to the compiler. It has said why.
  std::set<size_t> entries;  // Of the plan, whose kernel was found.
};

CiccJournal read_journal(const std::string& path);

/// Runs the real cicc, and rewrites its PTX. Returns the exit status.
int cicc_command(const Words& arguments);

}  // namespace warpwise::cli
