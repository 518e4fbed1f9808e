// Prepares the input on the host: a Delaunay mesh on the grid, constrained by its boundary.
#pragma once

#include <numeric>
#include <unordered_map>

#include "refine_mesh.cuh"
#include "triangle_files.cuh"

// Scales by a power of two, so that points with small whole coordinates stay exactly in line.
class Frame {
 public:
  explicit Frame(const std::vector<double2>& points) : low_(points[0]) {
    for (double2 point : points) low_ = {std::min(low_.x, point.x), std::min(low_.y, point.y)};
    double extent = 1e-200;
    for (double2 point : points) extent = std::max({extent, point.x - low_.x, point.y - low_.y});
    step_ = std::ldexp(2.0 / kGrid, std::ilogb(extent));
  }

  Point to_grid(double2 point) const {
    return {kGridStart + static_cast<int>(std::lround((point.x - low_.x) / step_)),
            kGridStart + static_cast<int>(std::lround((point.y - low_.y) / step_))};
  }
  double2 from_grid(Point point) const {
    return {low_.x + (point.x - kGridStart) * step_, low_.y + (point.y - kGridStart) * step_};
  }

 private:
  double2 low_;
  double step_;
};

// Covers the convex hull, by a sweep from the left. Of equal points, only the first is used.
inline std::vector<Corners> cover_hull(const std::vector<Point>& points) {
  std::vector<uint32_t> order(points.size()), lower, upper;
  std::iota(order.begin(), order.end(), 0);
  const auto place = [&](uint32_t id) { return std::pair(points[id].x, points[id].y); };
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return place(a) < place(b); });
  std::vector<Corners> triangles;
  for (uint32_t id : order) {
    if (!lower.empty() && place(lower.back()) == place(id)) continue;
    for (std::vector<uint32_t>* chain : {&lower, &upper}) {
      for (; chain->size() > 1; chain->pop_back()) {
        uint32_t a = chain->back(), b = chain->end()[-2];
        if (chain == &upper) std::swap(a, b);
        if (turn(points[a], points[b], points[id]) <= 0) break;
        triangles.push_back({a, b, id});
      }
      chain->push_back(id);
    }
  }
  return triangles;
}

class Domain {
 public:
  // In the device's form: point `i` is vertex `i + 1`.
  std::vector<Point> points;
  std::vector<Triangle> triangles = {{}};
  std::vector<Segment> segments;

  Domain(const std::string& name, const MeshFiles& files, const Frame& frame)
      : name_(name), lines_(files.lines) {
    for (double2 point : files.points) points.push_back(frame.to_grid(point));
    connect(files.triangles.empty() ? cover_hull(points) : anticlockwise(files.triangles));
    if (triangles.size() == 1) throw std::runtime_error(name + ": all points lie on one line");
    drop_boundary_slivers();
    for_each_side([&](uint32_t side) {
      if (area(side) <= 0) fail(side, "this triangle is flat; remove it, or give the .node file");
    });
    flip_until_delaunay();
    drop_boundary_slivers();
    for_each_side([&](uint32_t side) {
      if (!is_boundary(link(side))) return;
      link(side) = 4 * segments.size() + 3;
      segments.push_back({corner(side), corner(next_side(side))});
    });
  }

 private:
  static constexpr uint32_t kBoundary = 3;
  static constexpr double kSliverHeight = 128;  // In grid steps.

  static uint32_t previous_side(uint32_t side) { return next_side(next_side(side)); }
  uint32_t& link(uint32_t side) { return triangles[side / 4].link[side % 4]; }
  uint32_t& corner(uint32_t side) { return triangles[side / 4].corner[side % 4]; }
  Point start(uint32_t side) { return points[corner(side) - 1]; }
  Point end(uint32_t side) { return start(next_side(side)); }
  Point apex(uint32_t side) { return start(previous_side(side)); }
  int64_t area(uint32_t side) { return turn(start(side), end(side), apex(side)); }

  void join(uint32_t side, uint32_t other) {
    link(side) = other;
    if (!is_boundary(other)) link(other) = side;
  }

  template <typename Visit>
  void for_each_side(Visit visit) {
    for (uint32_t side = 4; side < 4 * triangles.size(); ++side) {
      if (side % 4 != 3 && link(side) != 0) visit(side);
    }
  }

  std::vector<uint32_t> all_sides() {
    std::vector<uint32_t> sides;
    for_each_side([&](uint32_t side) { sides.push_back(side); });
    return sides;
  }

  // Only triangles from a file can be wrong.
  [[noreturn]] void fail(uint32_t side, const std::string& what) const {
    throw std::runtime_error(name_ + ":" + std::to_string(lines_.at(side / 4 - 1)) + ": " + what);
  }

  // One so flat that rounding may have turned it over is taken to turn as most do.
  std::vector<Corners> anticlockwise(std::vector<Corners> all) const {
    const auto sense = [&](const Corners& corners) {
      const Point a = points[corners[0]], b = points[corners[1]], c = points[corners[2]];
      const double doubt = 4 * std::sqrt(std::max(dot(a - b, a - b), dot(a - c, a - c)));
      return (turn(a, b, c) > doubt) - (turn(a, b, c) < -doubt);
    };
    int usual = 0;
    for (const Corners& corners : all) usual += sense(corners);
    for (Corners& corners : all) {
      if ((sense(corners) ? sense(corners) : usual) < 0) std::swap(corners[1], corners[2]);
    }
    return all;
  }

  void connect(const std::vector<Corners>& all) {
    std::unordered_map<uint64_t, uint32_t> sides;
    for (const auto& [a, b, c] : all) {
      const uint32_t first = 4 * triangles.size();
      triangles.push_back({{a + 1, b + 1, c + 1}, {kBoundary, kBoundary, kBoundary}});
      if (a == b || b == c || c == a) fail(first, "a triangle needs three different corners");
      for (uint32_t side = first; side < first + 3; ++side) {
        const uint64_t from = corner(side), to = corner(next_side(side));
        if (!sides.emplace(from << 32 | to, side).second)
          fail(side, "this triangle overlaps an earlier one that has the same edge");
        if (const auto twin = sides.find(to << 32 | from); twin != sides.end())
          join(side, twin->second);
      }
    }
  }

  // A point that only rounding keeps off the boundary is put on it.
  void drop_boundary_slivers() {
    for (std::vector<uint32_t> sides = all_sides(); !sides.empty();) {
      const uint32_t side = sides.back();
      sides.pop_back();
      const uint32_t others[] = {link(next_side(side)), link(previous_side(side))};
      if (!is_boundary(link(side)) || is_boundary(others[0]) || is_boundary(others[1])) continue;
      const double length = std::sqrt(squared_distance(start(side), end(side)));
      if (!encroaches(apex(side), start(side), end(side)) || area(side) > kSliverHeight * length)
        continue;
      triangles[side / 4] = {};
      for (uint32_t other : others) link(other) = kBoundary, sides.push_back(other);
    }
  }

  // Lawson's flips.
  void flip_until_delaunay() {
    for (std::vector<uint32_t> sides = all_sides(); !sides.empty();) {
      const uint32_t side = sides.back(), twin = link(side);
      sides.pop_back();
      if (is_boundary(twin) || !in_circle(start(side), end(side), apex(side), apex(twin))) continue;
      const uint32_t side_before = previous_side(side), twin_before = previous_side(twin);
      corner(side) = corner(twin_before);
      corner(twin) = corner(side_before);
      join(side, link(twin_before));
      join(twin, link(side_before));
      join(side_before, twin_before);
      sides.insert(sides.end(), {side, twin, next_side(side), next_side(twin)});
    }
  }

  std::string name_;
  std::vector<long> lines_;
};

// Regions of `grain` points that lie together on a Z-curve. With a grain of 1 each has its own.
inline std::vector<Vertex> make_vertices(const std::vector<Point>& points, int grain) {
  std::vector<std::pair<uint64_t, uint32_t>> order;
  std::vector<Vertex> vertices = {{}};
  for (Point point : points) {
    uint64_t code = 0;
    for (int bit = 30; bit >= 0; --bit)
      code = code << 2 | (point.x >> bit & 1) << 1 | (point.y >> bit & 1);
    order.emplace_back(code, vertices.size());
    vertices.push_back({point, 0, kFromInput});
  }
  std::sort(order.begin(), order.end());
  for (size_t rank = 0; rank < order.size(); ++rank)
    vertices[order[rank].second].region = 1 + rank / grain;
  return vertices;
}
