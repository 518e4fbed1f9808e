// Replaces a cavity by a fan of triangles around its point. This is the critical section.
#pragma once

#include "refine_cavity.cuh"
#include "runner.cuh"

// The new vertex and triangles. Triangle `i` stands on side `i` of the rim.
class Fan {
 public:
  // `segment` is the link of the segment that is split, or 0. That side gets no triangle.
  __device__ Fan(const Mesh& mesh, Point point, uint32_t rim, uint32_t segment, uint16_t key)
      : mesh_(mesh), first_(mesh.take(rim)), rim_(rim), segment_(segment) {
    const uint32_t region = mesh.shares_regions ? kKeys + key : first_.vertices;
    store_relaxed_4(&mesh.vertices[first_.vertices],
                    make_uint4(point.x, point.y, region, segment ? segment : kInside));
  }

  // Rim side `index` is `side`, with its `link`, and runs between the vertices `from` and `to`.
  __device__ void replace(uint32_t index, uint32_t side, uint32_t link, uint32_t from,
                          uint32_t to) const {
    mesh_.kill(side);
    if (index == 0 && segment_) return;
    const uint32_t id = first_.triangles + index;
    const uint32_t after = index + 1 < rim_ ? 4 * (id + 1) + 2 : to_first(2);
    const uint32_t before = index == 1 ? to_first(1) : 4 * (index ? id - 1 : id + rim_ - 1) + 1;
    store_relaxed_4(mesh_.triangles[id].corner, {from, to, first_.vertices, 0});
    store_relaxed_4(mesh_.triangles[id].link, {link, after, before, 0});
    if (!is_boundary(link)) store_relaxed(mesh_.link(link), 4 * id);
  }

 private:
  __device__ uint32_t to_first(uint32_t side) const {
    return segment_ ? segment_ : 4 * first_.triangles + side;
  }

  const Mesh& mesh_;
  Counts first_;
  uint32_t rim_, segment_;
};

// Its keys are the regions of the rim's vertices. A link belongs to the older vertex of its edge,
// so cavities that overlap or share an edge share a key, and no outer triangle needs one.
struct Insert {
  static constexpr uint32_t kMostSides = 14;  // The usual cavity has 6.

  struct Request {
    Point point;
    uint32_t link_sum;  // Of the rim. Links only grow, so it changes if any does.
    uint8_t rim, inner;
    bool splits_segment;
    uint32_t side[kMostSides];  // The rim in order, and from the back the inner triangles.
    uint16_t key[kMostSides];
  };

  Mesh mesh;

  __device__ warpwise::Keys<kMostSides> keys(const Request& request) const {
    warpwise::Keys<kMostSides> keys;
#pragma unroll
    for (uint32_t i = 0; i < kMostSides; ++i) keys.key[i] = request.key[i];
    keys.count = request.rim;
    return keys;
  }

  // The loops unroll, so that all loads are in flight at once.
  __device__ void operator()(const Request& request) const {
    uint32_t links[kMostSides], corners[kMostSides + 1] = {};
#pragma unroll
    for (uint32_t i = 0; i < kMostSides; ++i) {
      const bool is_used = i < request.rim || i + request.inner >= kMostSides;
      links[i] = is_used ? load_relaxed(mesh.link(request.side[i])) : 1;
      if (i < request.rim) corners[i] = load_relaxed(mesh.corner(request.side[i]));
    }
    uint32_t sum = 0;
    bool are_alive = true;
#pragma unroll
    for (uint32_t i = 0; i < kMostSides; ++i) {
      are_alive &= links[i] != 0;
      sum += i < request.rim ? links[i] : 0;
    }
    if (!are_alive || sum != request.link_sum) return;

    const uint32_t segment = request.splits_segment ? links[0] : 0;
    const Fan fan(mesh, request.point, request.rim, segment, request.key[0]);
#pragma unroll
    for (uint32_t i = 0; i < kMostSides; ++i) {
      const uint32_t to = i + 1 < request.rim ? corners[i + 1] : corners[0];
      if (i < request.rim) fan.replace(i, request.side[i], links[i], corners[i], to);
    }
#pragma unroll
    for (uint32_t i = 0; i < (kMostSides - 4) / 3; ++i) {  // k inner ones need 2k + 4 rim sides.
      if (i < request.inner) mesh.kill(request.side[kMostSides - 1 - i]);
    }
  }
};

// A cavity that fits a request.
struct SmallCavity {
  Insert::Request request = {};
  Pending stack[Insert::kMostSides];

  __device__ void start(Point point, bool splits_segment) {
    request.point = point;
    request.link_sum = request.rim = request.inner = 0;
    request.splits_segment = splits_segment;
  }
  __device__ void add_rim(uint32_t side, uint32_t link, uint16_t key) {
    request.side[request.rim] = side;
    request.key[request.rim++] = key;
    request.link_sum += link;
  }
  __device__ void add_inner(uint32_t side) {
    request.side[Insert::kMostSides - ++request.inner] = side;
  }
  __device__ void add_crossing(uint32_t, uint32_t) {}
  __device__ bool has_room(uint32_t more) const {
    return request.rim + request.inner + more <= Insert::kMostSides;
  }
};

// A cavity of any size, for a thread that has the mesh to itself.
struct LargeCavity {
  Pending* stack;
  uint32_t* sides;  // Laid out as a request's.
  uint32_t room;    // Of both.
  Point point;
  bool splits_segment;
  uint32_t rim, inner;
  uint16_t last_key;

  __device__ void start(Point at, bool splits) {
    point = at, splits_segment = splits, rim = inner = 0;
  }
  __device__ void add_rim(uint32_t side, uint32_t, uint16_t key) {
    sides[rim++] = side, last_key = key;
  }
  __device__ void add_inner(uint32_t side) { sides[room - ++inner] = side; }
  __device__ void add_crossing(uint32_t, uint32_t) {}
  __device__ bool has_room(uint32_t more) const { return rim + inner + more <= room; }

  // The stack is empty by now, and keeps the links, as a triangle's death clears all three.
  __device__ void insert(const Mesh& mesh) const {
    for (uint32_t i = 0; i < rim; ++i) stack[i].link = *mesh.link(sides[i]);
    const Fan fan(mesh, point, rim, splits_segment ? stack[0].link : 0, last_key);
    for (uint32_t i = 0; i < rim; ++i) {
      const uint32_t side = sides[i];
      fan.replace(i, side, stack[i].link, *mesh.corner(side), *mesh.corner(next_side(side)));
    }
    for (uint32_t i = 1; i <= inner; ++i) mesh.kill(sides[room - i]);
  }
};
