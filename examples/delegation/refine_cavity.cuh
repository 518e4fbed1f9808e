// Finds, without locks, the point that mends a bad triangle, and the triangles whose circles hold
// it. They join as a tree, so a depth-first walk meets the cavity's rim in anticlockwise order.
#pragma once

#include "refine_mesh.cuh"

constexpr float kFinest = 16;  // In grid steps. Below it, rounding would undo refinement's gains.

// A side that the walk has yet to cross.
struct Pending {
  uint32_t side, link;
  Point end;
  uint32_t end_key;
  uint32_t is_inner;  // None of its triangle's earlier sides was on the rim.
};

// A `Cavity` records what is found. It has
//   Pending stack[];
//   void start(Point point, bool splits_segment);  // A split segment is the rim's first side.
//   void add_rim(uint32_t side, uint32_t link, uint16_t key);  // The key of the side's start.
//   void add_inner(uint32_t side);                 // A triangle with no side on the rim.
//   void add_crossing(uint32_t side, uint32_t link);
//   bool has_room(uint32_t more);                  // For rim sides and inner triangles together.
template <typename Cavity>
class CavityFinder {
 public:
  __device__ CavityFinder(const Mesh& mesh, Cavity& cavity) : mesh_(mesh), cavity_(cavity) {}

  // False if the triangle is dead or too fine, the cavity is too large, or the mesh was changing.
  __device__ bool find(uint32_t triangle) {
    Face face;
    if (!face.read(mesh_, 4 * triangle)) return false;
    face.put_longest_first();
    bool splits = has_encroached_segment(face);
    while (true) {
      const float length = squared_distance(face.a.at, face.b.at);
      if (length < kFinest * kFinest) return false;
      point_ = splits ? split_point(face.a, face.b) : circumcentre(face.c.at, face.a.at, face.b.at);
      const Step end = walk(face, splits);
      if (end != Step::kMetSegment) return end == Step::kOnRim;
      if (!face.read(mesh_, now_.side)) return false;
      splits = true;
    }
  }

 private:
  enum class Step { kOnRim, kCrossed, kMetSegment, kFailed };

  __device__ static Point split_point(const Vertex& a, const Vertex& b) {
    const bool from_a = a.place == kFromInput;
    if (from_a == (b.place == kFromInput)) return midpoint(a.at, b.at);
    return on_shell(from_a ? Point(a.at) : Point(b.at), from_a ? Point(b.at) : Point(a.at));
  }

  __device__ static uint16_t key_of(const Vertex& vertex) { return vertex.region % kKeys; }

  __device__ Step walk(const Face& face, bool splits) {
    cavity_.start(point_, splits);
    start_ = face.a.at, start_key_ = key_of(face.a);
    now_ = {face.side, face.links.x, face.b.at, key_of(face.b), true};
    const uint32_t second = next_side(face.side);
    cavity_.stack[0] = {next_side(second), face.links.z, face.a.at, key_of(face.a), true};
    next_ = {second, face.links.y, face.c.at, key_of(face.c), true};
    depth_ = 2;
    if (splits) pass_rim();
    while (true) {
      Step step = is_boundary(now_.link) ? Step::kOnRim : try_to_cross();
      if (step == Step::kOnRim) {
        const bool sees_it = turn(start_, now_.end, point_) > 0;
        if (is_boundary(now_.link) && !splits && (!sees_it || encroaches(point_, start_, now_.end)))
          return Step::kMetSegment;
        if (!sees_it) return Step::kFailed;
        if (!pass_rim()) return step;
      }
      if (step == Step::kFailed) return step;
    }
  }

  // False at the end of the rim.
  __device__ bool pass_rim() {
    cavity_.add_rim(now_.side, now_.link, start_key_);
    if (depth_ == 0) return false;
    start_ = now_.end, start_key_ = now_.end_key;
    const uint32_t triangle = now_.side / 4;
    now_ = next_;
    now_.is_inner &= now_.side / 4 != triangle;
    if (--depth_ > 0) next_ = cavity_.stack[depth_ - 1];
    return true;
  }

  __device__ Step try_to_cross() {
    const Triangle& beyond = mesh_.triangles[now_.link / 4];
    const uint3 corners = from_side(now_.link, load_relaxed_4(beyond.corner));
    const uint3 links = from_side(now_.link, load_relaxed_4(beyond.link));
    Vertex apex;
    if (!mesh_.read(corners.z, apex) || links.y == 0 || links.z == 0) return Step::kFailed;
    if (!in_circle(now_.end, start_, apex.at, point_)) return Step::kOnRim;

    const bool is_last = depth_ == 0 || next_.side / 4 != now_.side / 4;
    const bool is_inner = is_last && now_.is_inner;
    if (!cavity_.has_room(depth_ + 2 + is_inner)) return Step::kFailed;
    if (is_inner) cavity_.add_inner(now_.side);
    if (!is_last) next_.is_inner = now_.is_inner;
    cavity_.add_crossing(now_.side, now_.link);
    const uint32_t second = next_side(now_.link);
    if (depth_++ > 0) cavity_.stack[depth_ - 2] = next_;
    next_ = {next_side(second), links.z, now_.end, now_.end_key, true};
    now_ = {second, links.y, apex.at, key_of(apex), true};
    return Step::kCrossed;
  }

  const Mesh& mesh_;
  Cavity& cavity_;
  Point point_, start_;  // The side in hand runs from `start_` to `now_.end`.
  uint16_t start_key_;
  Pending now_, next_;  // The top of the stack stays in registers.
  uint32_t depth_;
};
