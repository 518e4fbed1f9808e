// Runs rounds of refinement until no triangle is bad, and grows the device's arrays between them.
#pragma once

#include <memory>

#include "refine_domain.cuh"
#include "refine_kernels.cuh"

// A device array whose new elements are zeros.
template <typename T>
class GrowingArray {
 public:
  explicit GrowingArray(const std::vector<T>& values = std::vector<T>(1))
      : array_(std::make_unique<DeviceArray<T>>(values)), size_(values.size()) {}

  T* at_least(size_t size) {
    if (size > size_) {
      auto larger = std::make_unique<DeviceArray<T>>(size += size / 2);
      check(cudaMemcpy(larger->get(), get(), size_ * sizeof(T), cudaMemcpyDeviceToDevice));
      array_ = std::move(larger), size_ = size;
    }
    return get();
  }
  T* get() const { return array_->get(); }

  std::vector<T> first(size_t count) const {
    std::vector<T> values(count);
    check(cudaMemcpy(values.data(), get(), count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  std::unique_ptr<DeviceArray<T>> array_;
  size_t size_;
};

class Refiner {
 public:
  int rounds = 0, lone_rounds = 0;
  long tries = 0;

  Refiner(const Command& command, const Domain& domain)
      : command_(command),
        runner_(command, kKeys),
        inputs_(domain.points.size()),
        used_{static_cast<uint32_t>(domain.triangles.size()), inputs_ + 1},
        vertices_(make_vertices(domain.points, command["grain"])),
        triangles_(domain.triangles),
        segments_(domain.segments),
        device_used_(std::vector{used_}) {}

  // False if the bad triangles that are left are too fine for the grid.
  bool run() {
    for (uint32_t first_new = 1; list_bad_triangles(first_new); ++rounds) {
      first_new = used_.triangles;
      tries += bad_.count;
      make_room(size_t{bad_.count} * Insert::kMostSides);
      command_.variant() == "lock-free" ? round_by_marking() : round_in_sections();
      if (!has_grown()) {
        lone_round();
        if (!has_grown()) return false;
      }
    }
    return true;
  }

  std::vector<Vertex> vertices() const { return vertices_.first(used_.vertices); }
  std::vector<Triangle> triangles() const { return triangles_.first(used_.triangles); }
  Point at_a_bad_triangle() const {
    return vertices()[triangles()[lists_[rounds % 2].first(1)[0]].corner[0]].at;
  }

 private:
  Mesh mesh() const {
    const double sine = std::sin(command_["angle"] * M_PI / 180);
    return {vertices_.get(),
            triangles_.get(),
            segments_.get(),
            device_used_.get(),
            static_cast<float>(sine * sine),
            command_["grain"] > 1};
  }

  bool list_bad_triangles(uint32_t first_new) {
    constexpr int kThreads = 64;  // Short lists then reach more SMs.
    const uint32_t candidates = bad_.count + used_.triangles - first_new;
    uint32_t* ids = lists_[rounds % 2].at_least(candidates);
    check(cudaMemset(bad_count_.get(), 0, sizeof(uint32_t)));
    collect<<<blocks_for(candidates, kThreads), kThreads>>>(mesh(), bad_, first_new,
                                                            used_.triangles, ids, bad_count_.get());
    bad_ = {ids, bad_count_.download()[0]};
    return bad_.count > 0;
  }

  void make_room(size_t triangles) {
    if (used_.triangles + triangles > kMostTriangles) {
      throw std::runtime_error("refining needs room for more than " +
                               std::to_string(kMostTriangles) +
                               " triangles; ask for a smaller angle, or divide the mesh");
    }
    triangles_.at_least(used_.triangles + triangles);
    vertices_.at_least(used_.vertices + bad_.count);
  }

  bool has_grown() {
    return std::exchange(used_, device_used_.download()[0]).vertices != used_.vertices;
  }

  void round_in_sections() {
    const uint32_t grain = command_["grain"], patience = command_["patience"];
    const uint32_t regions = grain == 1 ? used_.vertices : 1 + inputs_ / grain;
    runner_.launch(Insert{mesh()}, Refine{mesh(), bad_, patience}, std::min(regions, kKeys));
  }

  void round_by_marking() {
    const int most = command_["threads"] ? command_["threads"] : bad_.count;
    const Grid grid = grid_for(refine_by_marking, std::min<int>(most, bad_.count));
    Mesh device_mesh = mesh();
    uint64_t* marks =
        marks_.at_least(4 * size_t{used_.triangles} + 4 * size_t{bad_.count} * Insert::kMostSides);
    int phases = command_["phases"];
    void* arguments[] = {&device_mesh, &bad_, &marks, &pass_, &phases};
    check(cudaLaunchCooperativeKernel(refine_by_marking, grid.blocks, grid.threads, arguments));
    pass_ += blocks_for(bad_.count, grid.blocks * grid.threads);
  }

  // A cavity too large for a request usually shrinks as its neighbours are refined. This takes the
  // rest. A rim has each vertex at most once, and there are under half as many inner triangles.
  void lone_round() {
    const uint32_t most_rim = used_.vertices + bad_.count, room = 2 * most_rim;
    make_room(most_rim);
    const LargeCavity cavity = {stack_.at_least(room), sides_.at_least(room), room};
    refine_alone<<<1, 1>>>(mesh(), bad_, cavity, used_.triangles + most_rim);
    ++lone_rounds;
  }

  const Command& command_;
  Runner runner_;
  uint32_t inputs_;
  Counts used_;
  GrowingArray<Vertex> vertices_;
  GrowingArray<Triangle> triangles_;
  DeviceArray<Segment> segments_;
  DeviceArray<Counts> device_used_;
  DeviceArray<uint32_t> bad_count_{1};
  GrowingArray<uint32_t> lists_[2] = {GrowingArray<uint32_t>(), GrowingArray<uint32_t>()};
  TriangleList bad_ = {};
  GrowingArray<uint64_t> marks_;
  uint32_t pass_ = 1;
  GrowingArray<Pending> stack_;
  GrowingArray<uint32_t> sides_;
};
