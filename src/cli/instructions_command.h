#pragma once

namespace warpwise::cli {

/// Prints which PTX instructions run, as Markdown, from the tables and decoders themselves.
void instructions_command();

}  // namespace warpwise::cli
