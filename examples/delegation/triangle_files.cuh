// Reads and writes the .node and .ele files of Shewchuk's Triangle.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "../word_reader.cuh"

constexpr int kMostPoints = 1 << 20;

using Corners = std::array<uint32_t, 3>;  // Points count from 0.

struct MeshFiles {
  std::vector<double2> points;
  std::vector<Corners> triangles;
  std::vector<long> lines;  // Where each triangle is in the .ele file.
  int first_number = 1;     // Of the first point, in the files: 0 or 1.
};

inline bool has_suffix(const std::string& path, const std::string& suffix) {
  return path.size() >= suffix.size() && path.rfind(suffix) == path.size() - suffix.size();
}

inline std::string without_suffix(const std::string& path) {
  return path.substr(0, path.rfind('.'));
}

// Attributes and boundary markers are passed over, and as for Triangle they may be missing.
inline Words read_record(WordReader& file, size_t least, size_t most, const char* form) {
  const Words words = file.next_data();
  file.require(words, std::clamp(words.size(), least, most), form);
  return words;
}

inline double read_coordinate(const WordReader& file, const std::string& word) {
  const double number = WordReader::parse(word);
  if (std::isnan(number)) file.fail(WordReader::quoted(word) + " is not a number such as -1.5");
  if (std::fabs(number) > 1e100) file.fail(WordReader::quoted(word) + " is beyond 1e100");
  return number;
}

inline void read_nodes(const std::string& path, MeshFiles& mesh) {
  WordReader file(path, '#');
  Words header = read_record(file, 1, 4, "'POINTS 2 ATTRIBUTES MARKERS'");
  const int count = file.integer(header[0], "the number of points", 3, kMostPoints);
  if (header.size() > 1 && WordReader::parse(header[1]) != 2) file.fail("the dimension must be 2");
  header.resize(4, "0");
  const int extras = file.integer(header[2], "the number of attributes", 0, 1 << 10) +
                     file.integer(header[3], "the number of markers", 0, 1);
  for (int index = 0; index < count; ++index) {
    const Words words = read_record(file, 3, 3 + extras, "'NUMBER X Y' and what the header adds");
    if (index == 0) mesh.first_number = file.integer(words[0], "the first point's number", 0, 1);
    if (WordReader::parse(words[0]) != index + mesh.first_number)
      file.fail("expected point " + std::to_string(index + mesh.first_number) + " next");
    mesh.points.push_back({read_coordinate(file, words[1]), read_coordinate(file, words[2])});
  }
  if (!file.next_data().empty()) file.fail("there are more points than the header says");
}

inline void read_elements(const std::string& path, MeshFiles& mesh) {
  WordReader file(path, '#');
  Words header = read_record(file, 1, 3, "'TRIANGLES 3 ATTRIBUTES'");
  const int count = file.integer(header[0], "the number of triangles", 1, 2 * kMostPoints);
  if (header.size() > 1 && WordReader::parse(header[1]) != 3)
    file.fail("a triangle must have 3 nodes; make the mesh without -o2");
  header.resize(3, "0");
  const int extras = file.integer(header[2], "the number of attributes", 0, 1 << 10);
  const int first = mesh.first_number, last = first + static_cast<int>(mesh.points.size()) - 1;
  for (int index = 0; index < count; ++index) {
    const Words words = read_record(file, 4, 4 + extras, "'NUMBER A B C' and what the header adds");
    file.integer(words[0], "the triangle's number", 0, 2 * kMostPoints);
    Corners corners;
    for (int i = 0; i < 3; ++i)
      corners[i] = file.integer(words[1 + i], "a corner", first, last) - first;
    mesh.triangles.push_back(corners);
    mesh.lines.push_back(file.line());
  }
  if (!file.next_data().empty()) file.fail("there are more triangles than the header says");
}

// NAME.node gives only points. NAME.ele gives the triangles as well.
inline MeshFiles read_mesh(const std::string& path) {
  if (has_suffix(path, ".poly"))
    throw std::runtime_error(path + ": run 'triangle -p' on it, and give the .ele file it makes");
  if (!has_suffix(path, ".node") && !has_suffix(path, ".ele"))
    throw std::runtime_error(path + ": the input must be a generator, FILE.node or FILE.ele");
  MeshFiles mesh;
  read_nodes(without_suffix(path) + ".node", mesh);
  if (has_suffix(path, ".ele")) read_elements(path, mesh);
  return mesh;
}

// As Triangle names its output: `lake` gives `lake.1`, and that gives `lake.2`.
inline std::string next_iteration(const std::string& stem) {
  const size_t dot = stem.find_last_not_of("0123456789"), digits = stem.size() - dot - 1;
  if (dot == stem.npos || stem[dot] != '.' || digits == 0 || digits > 9) return stem + ".1";
  return stem.substr(0, dot + 1) + std::to_string(std::stoi(stem.substr(dot + 1)) + 1);
}

template <typename Print>
void write_file(const std::string& path, Print print) {
  std::FILE* file = std::fopen(path.c_str(), "w");
  if (file) print(file);
  if (!file || (std::ferror(file) | std::fclose(file)) != 0)
    throw std::runtime_error(path + ": " + std::strerror(errno));
}

inline void write_mesh(const std::string& stem, const MeshFiles& mesh) {
  const int first = mesh.first_number;
  write_file(stem + ".node", [&](std::FILE* file) {
    std::fprintf(file, "%zu 2 0 0\n", mesh.points.size());
    int number = first;
    for (double2 point : mesh.points)
      std::fprintf(file, "%d %.17g %.17g\n", number++, point.x, point.y);
  });
  write_file(stem + ".ele", [&](std::FILE* file) {
    std::fprintf(file, "%zu 3 0\n", mesh.triangles.size());
    int number = first;
    for (const auto& [a, b, c] : mesh.triangles)
      std::fprintf(file, "%d %u %u %u\n", number++, a + first, b + first, c + first);
  });
}
