// The product of an M x K matrix and a K x N one.
#include "product.cuh"

struct Identity {
  __host__ __device__ static float of(float sum) { return sum; }
};

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv, "MxNxK", {512, 256, 384});
  const Data a = Data::random(arguments.size[0], arguments.size[2], 0);
  const Data b = Data::random(arguments.size[1], arguments.size[2], 1);
  const Data c = expected_product<Identity>(a, b);
  return run(arguments, {product_layer<Identity>(a, b, c)});
}
