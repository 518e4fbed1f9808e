// The mesh on the device, which threads read without locks while others change it.
//
// Memory starts as zeros, no record is used twice, and a record's words are never zero. So a reader
// needs no fence: a zero means that what it reached is dead or not yet visible, and it gives up.
// Only links change, and a living one only grows, as it comes to name a newer triangle.
#pragma once

#include "refine_geometry.cuh"
#include "relaxed.cuh"

// A side is 4 * triangle + i, and runs anticlockwise from corner i. Its link is the neighbour's
// side, or on the boundary 4 * segment + 3. Triangle 0 and vertex 0 are not used.
__host__ __device__ inline bool is_boundary(uint32_t link) { return link % 4 == 3; }
__host__ __device__ inline uint32_t next_side(uint32_t side) {
  return side % 4 == 2 ? side - 2 : side + 1;
}

constexpr uint32_t kMostTriangles = 1 << 24;  // With the dead. A cavity's links add up in 32 bits.
constexpr uint32_t kKeys = 1 << 16;
constexpr uint32_t kFromInput = 1, kInside = 2;

struct alignas(16) Vertex {
  Point at;
  uint32_t region;  // Its key is this modulo kKeys.
  uint32_t place;   // kFromInput, kInside, or the link of the segment that it split.
};

struct alignas(32) Triangle {
  uint32_t corner[4];  // The fourth words are padding.
  uint32_t link[4];
};

struct Segment {
  uint32_t from, to;
};

// One atomic addition takes records of both kinds.
struct alignas(8) Counts {
  uint32_t triangles, vertices;
};

struct Mesh {
  Vertex* vertices;
  Triangle* triangles;
  const Segment* segments;
  Counts* used;
  float least_sine_squared;  // Of the least angle that is good.
  bool shares_regions;       // A new vertex joins a neighbour's region, rather than start its own.

  __device__ uint32_t* corner(uint32_t side) const { return &triangles[side / 4].corner[side % 4]; }
  __device__ uint32_t* link(uint32_t side) const { return &triangles[side / 4].link[side % 4]; }

  __device__ bool read(uint32_t id, Vertex& vertex) const {
    const uint4 words = load_relaxed_4(&vertices[id]);
    vertex = {{static_cast<int>(words.x), static_cast<int>(words.y)}, words.z, words.w};
    return words.x != 0 && words.y != 0 && words.z != 0 && words.w != 0;
  }

  __device__ Counts take(uint32_t count) const {
    const auto first = atomicAdd(reinterpret_cast<unsigned long long*>(used), 1ull << 32 | count);
    return {static_cast<uint32_t>(first), static_cast<uint32_t>(first >> 32)};
  }

  __device__ void kill(uint32_t side) const { store_relaxed_4(triangles[side / 4].link, {}); }
};

// The three words, starting with that of `side`.
__device__ inline uint3 from_side(uint32_t side, uint4 words) {
  const bool first = side % 4 == 0, second = side % 4 == 1;
  return {first ? words.x : (second ? words.y : words.z),
          first ? words.y : (second ? words.z : words.x),
          first ? words.z : (second ? words.x : words.y)};
}

// A copy of a triangle, turned so that `side` runs from `a` to `b`.
struct Face {
  uint32_t side;
  Vertex a, b, c;
  uint3 links;

  __device__ bool read(const Mesh& mesh, uint32_t first_side) {
    side = first_side;
    const uint3 corners = from_side(side, load_relaxed_4(mesh.triangles[side / 4].corner));
    links = from_side(side, load_relaxed_4(mesh.triangles[side / 4].link));
    if (links.x == 0 || links.y == 0 || links.z == 0) return false;
    return mesh.read(corners.x, a) & mesh.read(corners.y, b) & mesh.read(corners.z, c);
  }

  __device__ void rotate() { *this = {next_side(side), b, c, a, {links.y, links.z, links.x}}; }

  __device__ void put_longest_first() {
    const float ab = squared_distance(a.at, b.at), bc = squared_distance(b.at, c.at),
                ca = squared_distance(c.at, a.at);
    if (bc > ab || ca > ab) rotate();
    if (ca > ab && ca > bc) rotate();
  }
};

// Whether `p` and `q` lie on segments that meet at under 60 degrees, equally far from the corner.
// Splitting a thin triangle on that edge would only make another, nearer the corner.
__device__ inline bool spans_small_corner(const Mesh& mesh, const Vertex& p, const Vertex& q) {
  if (!is_boundary(p.place) || !is_boundary(q.place)) return false;
  const Segment one = mesh.segments[p.place / 4], other = mesh.segments[q.place / 4];
  if (one.to != other.from && one.from != other.to) return false;
  const Point corner = mesh.vertices[one.to == other.from ? one.to : one.from].at;
  const float reach = squared_distance(p.at, corner);
  return fabsf(reach - squared_distance(q.at, corner)) < reach * 1e-3f &&
         squared_distance(p.at, q.at) < reach;
}

// These two take a face whose longest side is first.
__device__ inline bool has_encroached_segment(const Face& face) {
  return is_boundary(face.links.x) && encroaches(face.c.at, face.a.at, face.b.at);
}

__device__ inline bool is_thin(const Mesh& mesh, const Face& face) {
  const float ab = squared_distance(face.a.at, face.b.at);
  const float bc = squared_distance(face.b.at, face.c.at);
  const float ca = squared_distance(face.c.at, face.a.at);
  const auto area = static_cast<float>(turn(face.a.at, face.b.at, face.c.at));
  return area * area < mesh.least_sine_squared * ab * fmaxf(bc, ca) &&
         !spans_small_corner(mesh, face.c, bc < ca ? Vertex(face.b) : Vertex(face.a));
}
