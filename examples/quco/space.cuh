// The configurations that `make search-quco` tries, and the fixed one. No policy has a say in them.
#pragma once

#include <cstring>
#include <warpwise/tile_queue.cuh>

#include "../support.cuh"

// In columns. The smallest tile gives every consumer thread work, and each row a cache line.
struct Tiles {
  uint32_t smallest;
  uint32_t largest;
  uint32_t rows;  // Of a job.
};

constexpr Tiles kVectorTiles = {512, 8192, 1};
constexpr uint32_t kSlotCounts[] = {1, 2, 3, 4, 6, 8};

// The paper's choice for the vector kernels on its main GPU. Stationary queues are rings too.
constexpr uint32_t kFixedTileElements = 2048;
constexpr uint32_t kFixedSlots = 4;

inline warpwise::quco::Table gpu_table() {
  warpwise::quco::Table table{};
  check(warpwise::quco::host_table(table));
  return table;
}

template <typename Record>
void print_words(const Record& record) {
  uint32_t words[sizeof(Record) / 4];
  std::memcpy(words, &record, sizeof(Record));
  for (const uint32_t& word : words) std::printf(&word == words ? "[%u" : ", %u", word);
  std::printf("]");
}

// Two points with the same `launch` run alike. One that does not fit has none.
inline void print_point(int layer, const warpwise::quco::Request& request) {
  warpwise::quco::Configuration chosen{};
  warpwise::quco::configure(gpu_table(), request, chosen);
  std::printf(R"({"layer": %d, "point": [%u, %u, %u])", layer, request.fixed_tile,
              request.fixed_slots, request.fixed_stationary_slots);
  if (chosen.status == warpwise::quco::Status::kConfigured) {
    std::printf(R"(, "blocks": %u, "launch": [%u)", chosen.blocks, chosen.tile);
    for (uint32_t queue = 0; queue < request.queue_count; ++queue) {
      std::printf(", %u", chosen.queues[queue].slots);
    }
    std::printf("]");
  }
  std::printf("}\n");
}

// Prints lines of JSON: all that a policy knows of this launch, and then each point. Stationary
// queues are held whole, or are rings like the others.
inline void print_survey(int layer, warpwise::quco::Request request) {
  std::printf(R"({"layer": %d, "request": )", layer);
  print_words(request);
  std::printf(R"(, "table": )");
  print_words(gpu_table());
  std::printf("}\n");

  bool has_stationary = false;
  for (uint32_t queue = 0; queue < request.queue_count; ++queue) {
    has_stationary |= request.queues[queue].kind == warpwise::quco::QueueKind::kStationary;
  }
  request.policy = warpwise::quco::Policy::kFixed;
  for (uint32_t tile = request.min_tile; tile <= request.max_tile; tile *= 2) {
    for (const uint32_t slots : kSlotCounts) {
      request.fixed_tile = tile;
      request.fixed_slots = slots;
      request.fixed_stationary_slots = 0;
      print_point(layer, request);
      request.fixed_stationary_slots = slots;
      if (has_stationary) print_point(layer, request);
    }
  }
}
