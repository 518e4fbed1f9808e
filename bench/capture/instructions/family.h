// What family.cu, which is compiled for each family of forms, gives to main.cu. It keeps clear of
// the standard library's large headers, which would take longer to compile than the forms.
#pragma once

#include <cstdint>

namespace capture {

constexpr int kWarpSize = 32;
constexpr int kMostSources = 4;
constexpr int kMostCases = 1024;

struct Form {
  int number;
  const char* name;
  const char* rule;
  const char* result;
  const char* sources;
};

struct Cases {
  uint64_t sources[kMostSources][kMostCases];
  uint64_t results[kMostCases];
};

/// Ends with a form that has no name.
extern const Form kForms[];

/// One thread runs each case.
void launch(const Form& form, Cases* device_cases, int warps);

}  // namespace capture
