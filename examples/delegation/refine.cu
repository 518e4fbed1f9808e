// Delaunay mesh refinement, by Ruppert's rules: insert the circumcentre of each triangle that is
// too thin, unless it would encroach on a segment of the boundary, and then split the segment. A
// cavity is found without locks, and is validated and rewritten in a section that holds all its
// vertices.
#include "refine_check.cuh"
#include "refine_rounds.cuh"

// Points in the unit square, with its corners and evenly spaced points on its sides. Thin triangles
// are few and far apart in `jittered`, and everywhere in `random`. In `tracks`, the points lie
// close along the lines of a survey, and rows of thin triangles share most of their cavities.
MeshFiles generate(const std::string& kind, int count, int seed) {
  const int side = std::max(2, static_cast<int>(std::sqrt(count)));
  const int columns = kind == "tracks" ? 2 * side : side, rows = std::max(2, count / columns);
  MeshFiles mesh;
  for (int step = 0; step < side; ++step) {
    const double along = 1.0 * step / side;
    mesh.points.insert(mesh.points.end(), {{along, 0}, {1, along}, {1 - along, 1}, {0, 1 - along}});
  }
  Random random(seed);
  const double jitter_x = 0.35, jitter_y = kind == "tracks" ? 0.05 : 0.35;
  for (int row = 1; row < rows; ++row) {
    for (int column = 1; column < columns; ++column) {
      const double x = (column + random.between(-jitter_x, jitter_x)) / columns;
      const double y = (row + random.between(-jitter_y, jitter_y)) / rows;
      const double margin = 0.5 / side;
      mesh.points.push_back(kind != "random" ? double2{x, y}
                                             : double2{random.between(margin, 1 - margin),
                                                       random.between(margin, 1 - margin)});
    }
  }
  return mesh;
}

GridMesh living_part(const std::vector<Point>& points, const std::vector<Triangle>& triangles) {
  GridMesh mesh;
  for (Point point : points) mesh.points.emplace_back(point.x, point.y);
  for (const auto& [corner, link] : triangles) {
    if (link[0] != 0) mesh.triangles.push_back({corner[0] - 1, corner[1] - 1, corner[2] - 1});
  }
  return mesh;
}

[[noreturn]] void refuse_detail(const std::string& input, double2 near) {
  char place[64];
  std::snprintf(place, sizeof place, "(%.9g, %.9g)", near.x, near.y);
  throw std::runtime_error(input + ": the mesh near " + place +
                           " would be finer than about 1e-7 of its extent; merge points that "
                           "nearly meet, or ask for a smaller angle");
}

int refine(const Command& command) {
  const std::string& input = command.input();
  MeshFiles files = command.is_generated() ? generate(input, command["points"], command["seed"])
                                           : read_mesh(input);
  const Frame frame(files.points);
  const Domain domain(input, files, frame);
  Refiner refiner(command, domain);
  if (!refiner.run()) refuse_detail(input, frame.from_grid(refiner.at_a_bad_triangle()));

  const std::vector<Vertex> vertices = refiner.vertices();
  std::vector<Point> points;
  for (size_t id = 1; id < vertices.size(); ++id) points.push_back(vertices[id].at);
  const GridMesh before = living_part(domain.points, domain.triangles);
  const GridMesh after = living_part(points, refiner.triangles());
  const MeshCheck verdict(before, after, command["angle"]);
  std::printf("%zu points inserted in %ld tries and %d rounds, %d of them by one thread\n",
              points.size() - domain.points.size(), refiner.tries, refiner.rounds,
              refiner.lone_rounds);
  std::printf("%zu triangles, of which %d stay thin in small corners of the boundary\n",
              after.triangles.size(), verdict.thin_in_corners());

  if (command["write"] && verdict.faults() == 0) {
    for (size_t id = files.points.size(); id < points.size(); ++id)
      files.points.push_back(frame.from_grid(points[id]));
    files.triangles = after.triangles;
    write_mesh(next_iteration(without_suffix(input)), files);
  }
  // The new points depend on the order of insertion. The input's and the topology do not.
  points.resize(domain.points.size());
  points.push_back({static_cast<int>(verdict.characteristic()), 0});
  return finish(points, verdict.faults());
}

int main(int argc, char** argv) {
  return run_program(
      argc, argv,
      {{"lock-free"},
       {"jittered", "random", "tracks"},
       "FILE.node|FILE.ele",
       {{"points", 1000, 4, kMostPoints / 2, "about how many to generate"},
        {"angle", 20, 1, 30, "the least that is good, in degrees"},
        {"write", 0, 0, 1, "save the mesh as FILE.1.node and FILE.1.ele, or the next number"},
        {"grain", 1, 1, kMostPoints, "input points that share a key"},
        {"patience", 4, 1, 1 << 20, "locks: tries before a cavity is left for the next round"},
        {"phases", 3, 2, 3, "lock-free: with 2, marking starts with atomics"}}},
      refine);
}
