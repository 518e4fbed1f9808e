// Firmware of your own: two slots for each queue, and the largest tile of up to 512 columns that
// fits.

#include "firmware.h"
#include "warpwise/quco/layout.h"

using namespace warpwise::quco;

void quco_main(const Table& table, const Request& request, Configuration& configuration) {
  uint32_t tile = most(request.min_tile, least(request.max_tile, 512U));
  do {
    lay_out(table, request, {.tile = tile, .slots = 2, .stationary_slots = 2}, configuration);
    tile /= 2;
  } while (configuration.status == Status::kTooLarge && tile >= request.min_tile);
}
