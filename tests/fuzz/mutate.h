#pragma once

#include <string>

#include "support/random.h"

namespace warpwise::fuzz {

/// Makes one change that most often leaves the input nearly well formed: to a word, a number or a
/// line of text, or to a field of a binary file.
void mutate(std::string& input, test::Random& random);

}  // namespace warpwise::fuzz
