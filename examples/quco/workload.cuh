// Runs the variants that the command line names, and checks each launch.
#pragma once

#include <functional>

#include "arguments.cuh"
#include "data.cuh"
#include "space.cuh"

// One launch of a program, with and without queues.
struct Layer {
  const Data& out;  // Holds the CPU's results to begin with, so that any layer can run alone.
  Tiles tiles;
  std::function<void()> plain;
  std::function<warpwise::QueueLaunch(const warpwise::QueueOptions&)> queued;
};

inline warpwise::QueueLaunch launch_queued(const Layer& layer, const Variant& variant) {
  auto options = warpwise::QueueOptions::fixed(variant.tile, variant.slots);
  options.stationary_slots = variant.stationary_slots;
  options.min_tile = layer.tiles.smallest;
  options.max_tile = layer.tiles.largest;
  if (variant.name == "paper") {
    options.policy = warpwise::quco::Policy::kPaper;
  } else if (variant.name == "fixed") {
    options.slots = options.stationary_slots = kFixedSlots;
    options.tile = kFixedTileElements / layer.tiles.rows;
    for (; options.tile > options.min_tile; options.tile /= 2) {
      warpwise::QueueLaunch launch = layer.queued(options);
      if (launch.configuration.status != warpwise::quco::Status::kTooLarge) return launch;
      cudaGetLastError();  // Clears the refusal.
    }
  } else if (!variant.name.empty()) {
    options.policy = warpwise::quco::Policy::kQuco;
  }
  return layer.queued(options);
}

// Returns how many results are wrong.
inline int run_layer(const Layer& layer, int index, const Variant& variant) {
  layer.out.spoil();
  if (variant.name == "none") {
    layer.plain();
    return layer.out.differences();
  }
  const warpwise::QueueLaunch launch = launch_queued(layer, variant);
  if (!launch) {
    std::fprintf(stderr, "%s\n", launch.message.c_str());
    std::exit(EXIT_FAILURE);
  }
  if (variant.name == "survey") print_survey(index, launch.request);
  return layer.out.differences();
}

inline int run(const Arguments& arguments, const std::vector<Layer>& layers) {
  const int count = static_cast<int>(layers.size());
  int wrong = 0;
  for (const Variant& variant : arguments.variants) {
    if (variant.layer >= count) {
      std::fprintf(stderr, "there is no layer %d; the last is %d\n", variant.layer, count - 1);
      return 2;
    }
    for (int index = 0; index < count && wrong == 0; ++index) {
      if (variant.layer >= 0 && variant.layer != index) continue;
      wrong = run_layer(layers[index], index, variant);
      if (wrong == 0) continue;
      std::printf("layer %d is wrong in variant number %td\n", index,
                  &variant - arguments.variants.data() + 1);
    }
  }
  return finish(layers.back().out.download(), wrong);
}
