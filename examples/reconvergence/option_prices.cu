// Convergent, though it looks like a common call: Black-Scholes prices. Two places call one
// function, but every lane passes through both.
#include "workload.cuh"

constexpr float kRate = 0.02f;

struct alignas(16) Contract {
  float spot, strike, years, volatility;
};

__device__ __noinline__ float normal_below(float x) { return normcdff(x); }

// Gives the prices of the call and of the put.
__global__ void price(const Contract* __restrict__ contracts, int count, float2* __restrict__ out) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  const auto [spot, strike, years, volatility] = contracts[id];
  const float spread = volatility * sqrtf(years), discounted = strike * expf(-kRate * years);
  const float d = logf(spot / discounted) / spread + 0.5f * spread;
  const float call = spot * normal_below(d) - discounted * normal_below(d - spread);
  out[id] = {call, call - spot + discounted};
}

// The price of the call if `side` is 1, and of the put if it is -1.
double reference_price(const Contract& contract, double side) {
  const double forward = contract.spot * std::exp(double{kRate} * contract.years);
  const double variance = double{contract.volatility} * contract.volatility * contract.years;
  const auto chance = [&](double drift) {
    return std::erfc(-side * (std::log(forward / contract.strike) + drift) /
                     std::sqrt(2 * variance)) /
           2;
  };
  return side * contract.spot *
         (chance(variance / 2) - contract.strike / forward * chance(-variance / 2));
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv, {65536, 256});
  Random random(1);
  const auto draw = [&](double low, double high) { return float(random.between(low, high)); };
  std::vector<Contract> contracts(options.size);
  for (Contract& c : contracts) c = {draw(50, 150), draw(50, 150), draw(0.25, 5), draw(0.1, 0.5)};

  const DeviceArray in(contracts);
  const DeviceArray<float2> out(options.size);
  price<<<options.blocks_for_one_task_each(), options.block>>>(in.get(), options.size, out.get());

  const std::vector<float2> prices = out.download();
  int wrong = 0;
  for (int i = 0; i < options.size; ++i) {
    wrong += !close_to(prices[i].x, reference_price(contracts[i], 1), 1e-3) ||
             !close_to(prices[i].y, reference_price(contracts[i], -1), 1e-3);
  }
  return finish(prices, wrong);
}
