// A chain of linear layers: one widens, one narrows a long row, and one has a short row. Each is a
// launch of the same product, which a policy can configure afresh.
#include <deque>

#include "product.cuh"

constexpr int kWidths[] = {192, 768, 72, 1000};

// A rectifier that rounds to small integers, as in quantised inference.
struct Requantise {
  __host__ __device__ static float of(float sum) {
    return sum > 0 ? fminf(floorf(sum / 16), 127) : 0;
  }
};

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv, "BATCH", {100});
  std::deque<Data> arrays;
  const Data* in = &arrays.emplace_back(Data::random(arguments.size[0], kWidths[0], 0));
  std::vector<Layer> layers;
  for (size_t index = 1; index < std::size(kWidths); ++index) {
    const Data& weights =
        arrays.emplace_back(Data::random(kWidths[index], kWidths[index - 1], index));
    const Data& out = arrays.emplace_back(expected_product<Requantise>(*in, weights));
    layers.push_back(product_layer<Requantise>(*in, weights, out));
    in = &out;
  }
  return run(arguments, layers);
}
