#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "device/architecture.h"
#include "device/ptx_verdict.h"
#include "device/register_counts.h"
#include "passes/plan.h"

namespace warpwise::device {
namespace {

/// Each line after this one has a kernel's registers, frame bytes and name, with spaces between.
constexpr std::string_view kCacheHeader = "warpwise register counts 2\n";

bool write_file(const std::string& path, std::string_view bytes) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) return false;
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  return std::fclose(file) == 0 && written;
}

/// A new folder, removed with its files.
class Scratch {
 public:
  explicit Scratch(const std::string& parent) : path_(parent + "/warpwise-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) path_.clear();
  }
  ~Scratch() {
    const auto remove = [](const char* path, const struct stat*, int, FTW*) {
      return std::remove(path);
    };
    if (exists()) nftw(path_.c_str(), remove, 1, FTW_DEPTH | FTW_PHYS);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  bool exists() const { return !path_.empty(); }
  std::string file(std::string_view name) const { return text("{}/{}", path_, name); }

 private:
  std::string path_;
};

struct ChildStart {
  char* const* arguments;
  const char* log;
  pid_t parent;
};

/// In the child, which shares our memory. It gets no environment, because the simulated program's
/// may preload libraries.
int become_child(void* given) {
  const auto& start = *static_cast<const ChildStart*>(given);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != start.parent) return 1;
  const auto redirect = [](int stream, const char* path, int flags) {
    const int file = open(path, flags, S_IRUSR | S_IWUSR);
    return file == stream || (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0);
  };
  char* no_variables = nullptr;
  if (redirect(STDIN_FILENO, "/dev/null", O_RDWR) && redirect(STDOUT_FILENO, "/dev/null", O_RDWR) &&
      redirect(STDERR_FILENO, start.log, O_WRONLY | O_CREAT | O_TRUNC)) {
    execve(start.arguments[0], start.arguments, &no_variables);
  }
  return 1;
}

/// As posix_spawn, which cannot make a child end with its parent. ptxas may run for many minutes.
/// The child keeps all signals blocked, so that it runs none of the program's handlers.
pid_t start_tied_child(char* const* arguments, const char* log) {
  std::vector<std::max_align_t> stack(size_t{1} << 13);
  ChildStart start{arguments, log, getpid()};
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child =
      clone(become_child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &start);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

void run_silently(std::vector<std::string> words, const std::string& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t child = start_tied_child(arguments.data(), log.c_str());
  // The status is not to be had if the program reaps children itself.
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// A newer compiler's PTX seldom uses what is new in its version. If ptxas's `log` refuses that
/// version, this is the same PTX with the one that ptxas knows.
std::optional<std::string> with_known_version(std::string_view ptx, std::string_view log) {
  const auto after = [&](std::string_view words, char end) {
    const size_t found = log.find(words);
    const std::string_view rest =
        found == std::string_view::npos ? "" : log.substr(found + words.size());
    return rest.substr(0, rest.find(end));
  };
  const std::string_view refused = after("Unsupported .version ", ';');
  const std::string_view known = after("current version is '", '\'');
  if (refused.empty() || known.empty()) return std::nullopt;
  // A comment may mention it too, and changing that does no harm.
  std::string changed(ptx);
  for (size_t at = 0; (at = changed.find(".version", at)) != std::string::npos; ++at) {
    const size_t number = changed.find_first_not_of(" \t\r\n", at + std::size(".version") - 1);
    if (number != std::string::npos && changed.compare(number, refused.size(), refused) == 0) {
      changed.replace(number, refused.size(), known);
    }
  }
  return changed;
}

/// The lines of ptxas's `log` that blame the PTX at `path`, without that name. What is fatal and
/// has no line number is about the options, the host or an undefined function.
std::string mistakes_in_log(std::string_view log, const std::string& path) {
  constexpr int kMaxMistakes = 10;
  const std::string at_line = text("ptxas {}, ", path);
  std::string mistakes;
  int count = 0;
  for (const auto piece : std::views::split(log, '\n')) {
    const std::string_view line(piece.begin(), piece.end());
    const size_t colon = line.find(" : ");
    if (colon == std::string_view::npos) continue;
    std::string place;
    if (line.starts_with(at_line)) {
      const std::string_view head = line.substr(at_line.size(), colon - at_line.size());
      if (head.find("; error") == head.npos && head.find("; fatal") == head.npos) continue;
      place = text("{}: ", head.substr(0, head.find(';')));
    } else if (!line.starts_with("ptxas error")) {
      continue;
    }
    mistakes += text("{}{}{}", count == 0 ? "" : "\n", place, line.substr(colon + 3));
    if (++count == kMaxMistakes) break;
  }
  return mistakes;
}

struct Assembly {
  RegisterCounts counts;
  std::string mistakes;
};

/// For a virtual `target`, such as "compute_90", ptxas only checks the text.
Assembly assemble(const std::string& program, std::string_view ptx, const std::string& target) {
  const Scratch scratch(temporary_folder());
  if (!scratch.exists()) return {};
  const std::string input = scratch.file("in.ptx");
  std::vector<std::string> words = {program, "-arch", target, input, "-o", scratch.file("out")};
  if (target.starts_with("compute_")) words.emplace_back("--compile-only");
  const auto cubin_of = [&](std::string_view source) -> std::optional<std::string> {
    if (!write_file(input, source)) return std::nullopt;
    run_silently(words, scratch.file("log"));
    return read_file(scratch.file("out"));
  };
  std::optional<std::string> cubin = cubin_of(ptx);
  if (!cubin) {
    const std::string log = read_file(scratch.file("log")).value_or("");
    const auto older = with_known_version(ptx, log);
    if (!older) return {{}, mistakes_in_log(log, input)};
    cubin = cubin_of(*older);
  }
  try {
    return {cubin ? registers_in_cubin(*cubin) : RegisterCounts(), ""};
  } catch (const Error&) {
    return {};
  }
}

/// Gives no counts if the file is missing, damaged or of another version.
RegisterCounts read_cache(const std::string& path) {
  const std::string bytes = read_file(path).value_or("");
  if (!bytes.starts_with(kCacheHeader) || !bytes.ends_with('\n')) return {};
  RegisterCounts counts;
  for (auto rest = std::string_view(bytes).substr(kCacheHeader.size()); !rest.empty();) {
    const char* end = rest.data() + rest.find('\n');
    const char* field = rest.data();
    lower::Resources resources;
    for (uint32_t* figure : {&resources.registers, &resources.frame_bytes}) {
      const auto [space, error] = std::from_chars(field, end, *figure);
      if (error != std::errc() || *space != ' ') return {};
      field = space + 1;
    }
    counts.emplace(std::string(field, end), resources);
    rest.remove_prefix(end + 1 - rest.data());
  }
  return counts;
}

/// A cache that cannot be written only costs time.
bool write_cache(const std::string& folder, const std::string& path, const RegisterCounts& counts) {
  if (!make_folders(folder)) return false;
  std::string bytes(kCacheHeader);
  for (const auto& [kernel, resources] : counts) {
    bytes += text("{} {} {}\n", resources.registers, resources.frame_bytes, kernel);
  }
  const Scratch scratch(folder);
  return scratch.exists() && write_file(scratch.file("counts"), bytes) &&
         std::rename(scratch.file("counts").c_str(), path.c_str()) == 0;
}

/// What this process has assembled, for the cache may be unwritable, and holds no failures. Never
/// destroyed, since programs call CUDA from exit handlers.
struct Assemblies {
  std::mutex mutex;
  std::map<std::string, Assembly> by_key;
};

Assembly assemble_once(const Ptxas& ptxas, std::string_view ptx, const std::string& target) {
  struct stat file {};
  if (stat(ptxas.program.c_str(), &file) != 0) return {};
  const std::hash<std::string_view> hash;
  const std::string assembler = text("{} {} {}", ptxas.program, file.st_size, file.st_mtime);
  const std::string path = text("{}/{:016x}-{}-{}-{:016x}", ptxas.cache_folder, hash(ptx),
                                ptx.size(), target, hash(assembler));
  const bool has_cache = !ptxas.cache_folder.empty();
  if (has_cache) {
    if (RegisterCounts counts = read_cache(path); !counts.empty()) return {std::move(counts), ""};
  }

  static auto* const done = new Assemblies;
  std::unique_lock lock(done->mutex);
  if (const auto known = done->by_key.find(path); known != done->by_key.end()) return known->second;
  lock.unlock();
  Assembly assembly = assemble(ptxas.program, ptx, target);
  if (has_cache && !assembly.counts.empty() &&
      write_cache(ptxas.cache_folder, path, assembly.counts)) {
    return assembly;
  }
  lock.lock();
  done->by_key.emplace(path, assembly);
  return assembly;
}

}  // namespace

RegisterCounts Ptxas::count_registers(std::string_view ptx, const std::string& target) const {
  return assemble_once(*this, ptx, target).counts;
}

std::string ptxas_target(const ptx::Module& code, const spec::Gpu& gpu) {
  return text("sm_{}{}", capability_of(gpu), passes::target_of(code).ends_with('a') ? "a" : "");
}

std::string mistakes_in_module(const Ptxas& ptxas, std::string_view ptx,
                               const std::string& target) {
  return assemble_once(ptxas, ptx, target).mistakes;
}

std::string mistakes_in_part(const Ptxas& ptxas, std::string_view ptx, const std::string& target) {
  return assemble_once(ptxas, ptx, "compute" + target.substr(target.find('_'))).mistakes;
}

}  // namespace warpwise::device
