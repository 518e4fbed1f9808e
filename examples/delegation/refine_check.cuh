// Checks a refined mesh from its points and corners alone, with none of the device's code.
//
// Triangles that all turn anticlockwise, and whose unpaired edges trace the domain's boundary,
// cover the domain exactly once. If each pair of neighbours is Delaunay, the whole mesh is.
#pragma once

#include <complex>
#include <map>
#include <set>

#include "triangle_files.cuh"
#include "workload.cuh"

struct GridMesh {
  std::vector<std::complex<double>> points;  // Whole numbers.
  std::vector<Corners> triangles;
};

class MeshCheck {
 public:
  // `after` starts with the points of `before`. The least good angle is in degrees.
  MeshCheck(const GridMesh& before, const GridMesh& after, double least_angle)
      : points_(after.points), inputs_(before.points.size()), apexes_(apexes(after)) {
    faults_.require(std::equal(before.points.begin(), before.points.end(), points_.begin()),
                    "an input point has moved");
    check_points_are_used(before, after);
    check_boundary(apexes(before));
    for (const auto& [edge, apex] : apexes_) {
      const auto twin = apexes_.find({edge.second, edge.first});
      faults_.require(twin == apexes_.end() || !is_in_circle(edge, apex, twin->second),
                      "an edge is not Delaunay");
      check_angle(edge, apex, least_angle);
    }
  }

  int faults() const { return faults_.count(); }
  int thin_in_corners() const { return thin_in_corners_; }
  // Euler's formula makes it the same for every mesh of a domain.
  int64_t characteristic() const { return characteristic_; }

 private:
  using Edge = std::pair<uint32_t, uint32_t>;
  using Apexes = std::map<Edge, uint32_t>;
  static constexpr double kMostDrift = 32;  // In grid steps, as each halving of a segment rounds.

  Apexes apexes(const GridMesh& mesh) {
    Apexes all;
    for (const Corners& corners : mesh.triangles) {
      for (int i = 0; i < 3; ++i) {
        const Edge edge = {corners[i], corners[(i + 1) % 3]};
        faults_.require(all.emplace(edge, corners[(i + 2) % 3]).second, "two triangles overlap");
      }
    }
    return all;
  }

  static std::set<uint32_t> corners_of(const GridMesh& mesh) {
    std::set<uint32_t> used;
    for (const Corners& corners : mesh.triangles) used.insert(corners.begin(), corners.end());
    return used;
  }

  void check_points_are_used(const GridMesh& before, const GridMesh& after) {
    std::set<uint32_t> expected = corners_of(before);
    for (uint32_t id = inputs_; id < points_.size(); ++id) expected.insert(id);
    faults_.require(corners_of(after) == expected, "a point is in no triangle");
    characteristic_ = 2 * expected.size() - after.triangles.size();
  }

  static std::set<Edge> unpaired(const Apexes& all) {
    std::set<Edge> edges;
    for (const auto& [edge, apex] : all) {
      if (!all.count({edge.second, edge.first})) edges.insert(edge);
    }
    return edges;
  }

  void check_boundary(const Apexes& before) {
    std::set<Edge> segments = unpaired(before), edges = unpaired(apexes_);
    characteristic_ -= edges.size();
    while (!edges.empty() && edges.begin()->first < inputs_) {
      std::vector<uint32_t> chain = {edges.begin()->first};
      do {
        const auto next = edges.lower_bound({chain.back(), 0});
        if (!faults_.require(next != edges.end() && next->first == chain.back(),
                             "an open boundary"))
          return;
        chain.push_back(next->second);
        edges.erase(next);
      } while (chain.back() >= inputs_);
      faults_.require(segments.erase({chain.front(), chain.back()}), "the boundary has changed");
      check_straight(chain);
    }
    faults_.require(edges.empty() && segments.empty(), "the mesh has a gap, or a hole is filled");
  }

  void check_straight(const std::vector<uint32_t>& chain) {
    const auto start = points_[chain.front()], way = points_[chain.back()] - start;
    double reached = 0;
    for (size_t i = 1; i + 1 < chain.size(); ++i) {
      const auto along = (points_[chain[i]] - start) / way;
      faults_.require(
          along.real() > reached && along.real() < 1 && std::abs(along.imag() * way) < kMostDrift,
          "a point is off its segment");
      reached = along.real();
      segment_of_[chain[i]] = {chain.front(), chain.back()};
    }
  }

  // The sine and cosine of the angle at `apex`, each times the lengths of its two sides.
  std::pair<__int128, __int128> angle_at(uint32_t apex, uint32_t from, uint32_t to) const {
    const auto u = points_[from] - points_[apex], v = points_[to] - points_[apex];
    const int64_t ux = u.real(), uy = u.imag(), vx = v.real(), vy = v.imag();
    return {ux * vy - uy * vx, ux * vx + uy * vy};
  }

  // The angles that face the edge then add up to more than 180 degrees.
  bool is_in_circle(Edge edge, uint32_t apex, uint32_t beyond) const {
    const auto [sine, cosine] = angle_at(apex, edge.first, edge.second);
    const auto [other_sine, other_cosine] = angle_at(beyond, edge.second, edge.first);
    return sine * other_cosine + cosine * other_sine < 0;
  }

  double distance(uint32_t from, uint32_t to) const {
    return std::abs(points_[to] - points_[from]);
  }

  bool spans_small_corner(Edge edge) const {
    const auto one = segment_of_.find(edge.first), other = segment_of_.find(edge.second);
    if (one == segment_of_.end() || other == segment_of_.end() || one->second == other->second)
      return false;
    for (uint32_t corner : {one->second.first, one->second.second}) {
      const double reach = distance(corner, edge.first);
      if ((corner == other->second.first || corner == other->second.second) &&
          std::abs(distance(corner, edge.second) / reach - 1) < 1e-3 &&
          distance(edge.first, edge.second) < 1.001 * reach)
        return true;
    }
    return false;
  }

  // The least angle faces the shortest edge.
  void check_angle(Edge edge, uint32_t apex, double least_angle) {
    const auto [sine, cosine] = angle_at(apex, edge.first, edge.second);
    faults_.require(sine > 0, "a triangle is flat or turned over");
    const double angle = std::atan2(static_cast<double>(sine), static_cast<double>(cosine));
    if (angle * 180 / M_PI > least_angle - 1e-3) return;
    const double others = std::min(distance(apex, edge.first), distance(apex, edge.second));
    if (distance(edge.first, edge.second) > others) return;
    const bool is_tie = distance(edge.first, edge.second) > others * (1 - 1e-6);
    thin_in_corners_ += faults_.require(
        spans_small_corner(edge) || (is_tie && (spans_small_corner({apex, edge.first}) ||
                                                spans_small_corner({apex, edge.second}))),
        "a triangle is too thin");
  }

  Faults faults_;
  const std::vector<std::complex<double>>& points_;
  uint32_t inputs_;
  Apexes apexes_;
  std::map<uint32_t, Edge> segment_of_;
  int thin_in_corners_ = 0;
  int64_t characteristic_ = 0;
};
