// The cache is one flat folder. RECIPE.inputs lists the files that a recipe (the compiler, its
// arguments and its environment) last read, and RECIPE-CONTENTS is the program built when those
// files had that hash. A program's name thus says all that it was made from, and every file appears
// by rename, so concurrent runs need no lock. A program whose inputs are unknown has an empty list,
// and is never used again.

#include "cli/compile_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "base/bits.h"
#include "base/error.h"
#include "cli/nvcc.h"
#include "cli/output_file.h"
#include "report/run_result.h"

namespace warpwise::cli {
namespace {

/// Carries the version of the layout.
constexpr std::string_view kCacheName = "programs-1";
constexpr time_t kKeepUnusedSeconds = time_t{30} * 24 * 60 * 60;

class Hash {
 public:
  void add(std::string_view bytes) {
    value_ = mix_bits(value_ + std::hash<std::string_view>{}(bytes));
  }
  std::string hex() const { return text("{:016x}", value_); }

 private:
  uint64_t value_ = 0;
};

std::string cache_folder() {
  std::string base = environment_variable("XDG_CACHE_HOME");
  const std::string home = environment_variable("HOME");
  if (!base.starts_with('/') && !home.empty()) base = home + "/.cache";
  std::string folder = text("{}/warpwise/{}", base, kCacheName);
  if (base.starts_with('/') && make_folders(folder)) return folder;

  // Others can write to the temporary folder, and we are going to run what we find here.
  folder = text("{}/warpwise-{}-{}", temporary_folder(), geteuid(), kCacheName);
  struct stat found {};
  if (make_folders(folder) && lstat(folder.c_str(), &found) == 0 && S_ISDIR(found.st_mode) &&
      found.st_uid == geteuid() && (found.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    return folder;
  }
  fail("there is nowhere to keep compiled programs. Set XDG_CACHE_HOME to a folder of your own");
}

void remove_unused_files(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return;
  const time_t oldest_kept = std::time(nullptr) - kKeepUnusedSeconds;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string path = text("{}/{}", folder, entry->d_name);
    struct stat file {};
    if (lstat(path.c_str(), &file) == 0 && file.st_mtime < oldest_kept) unlink(path.c_str());
  }
}

void mark_used(const std::string& path) { utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

/// The folder is resolved but not the name: a source that is a link includes from where it stands.
std::string checked_source_path(const std::string& source) {
  if (access(source.c_str(), R_OK) != 0) fail("cannot read {}: {}", source, last_error());
  if (!is_regular_file(source)) fail("cannot compile {}: it is not a regular file", source);
  const std::string_view name = report::file_name(source);
  std::string path = text("{}/{}", real_path(folder_of(source)).value_or("."), name);
  // nvcc pastes paths into shell commands, and the name into comma-separated lists.
  if (path.find_first_of("$`\"\\\n") != std::string::npos || name.find(',') != name.npos) {
    fail(
        "nvcc cannot compile {}: it misreads $ ` \" \\ and line breaks in a path, and commas in a "
        "name. Rename or move the file",
        path);
  }
  return path;
}

/// Code for sm_90a runs on no later GPU, so only a source that asks for Hopper's own features gets
/// it.
std::string target_for(const std::string& source, std::string_view gpu_target) {
  if (gpu_target != "sm_90") return std::string(gpu_target);
  const std::string code = read_file(source).value_or("");
  for (const char* sign : {"wgmma.", "setmaxnreg", "tensormap.replace", "tensormap_replace",
                           "__CUDA_ARCH_FEAT_SM90_ALL", "cutlass/", "<cute/", "\"cute/"}) {
    if (code.find(sign) != std::string::npos) return "sm_90a";
  }
  return "sm_90";
}

Words compiler_arguments(const std::string& source, const Words& flags,
                         std::string_view gpu_target) {
  if (has_option(flags, {"-o", "--output-file"})) {
    fail("--nvcc-flags cannot name the output. To keep a program, build it with `warpwise nvcc`");
  }
  Words arguments = {source};
  if (!has_option(flags, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"})) {
    const std::string target = target_for(source, gpu_target);
    // -arch=sm_90a would also compile for plain sm_90, which refuses wgmma.
    const std::string number = target.substr(target.find('_') + 1);
    arguments.push_back(target.ends_with('a')
                            ? text("-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]", number)
                            : text("-arch={}", target));
  }
  if (!has_option(flags, {"-G", "--device-debug"})) arguments.emplace_back("-lineinfo");
  append(arguments, flags);
  return arguments;
}

std::string recipe_hash(const std::string& nvcc, const Words& arguments, bool has_flags) {
  Hash hash;
  struct stat compiler {};
  stat(nvcc.c_str(), &compiler);
  hash.add(text("{} {} {} {}", WARPWISE_VERSION, nvcc, compiler.st_size, compiler.st_mtime));
  for (const std::string& option : header_options()) hash.add(option);
  for (const std::string& argument : arguments) hash.add(argument);
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                           "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    const std::string value = environment_variable(name);
    has_flags |= !value.empty();
    hash.add(value);
  }
  // Flags may hold relative paths.
  if (has_flags) hash.add(real_path(".").value_or(""));
  return hash.hex();
}

std::string contents_hash(const Words& files) {
  Hash hash;
  for (const std::string& path : files) {
    hash.add(path);
    hash.add(read_file(path).value_or("unreadable"));
  }
  return hash.hex();
}

/// The values of an option written as "-Lvalue" or "-L value".
Words values_of(std::string_view option, const Words& arguments) {
  Words values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == option && i + 1 < arguments.size()) {
      values.push_back(arguments[++i]);
    } else if (arguments[i].starts_with(option)) {
      values.push_back(arguments[i].substr(option.size()));
    }
  }
  return values;
}

/// Sources and their headers, and the objects and archives that the arguments name. Empty if nvcc
/// does not list the headers, as when the flags send that list elsewhere.
Words input_files(const std::string& nvcc, const Words& arguments) {
  Words list_headers = {"-M"};
  append(list_headers, header_options());
  append(list_headers, arguments);
  const Captured rules = run_and_capture(plain_nvcc(nvcc, list_headers));
  Words files = parse_prerequisites(rules.output);
  if (rules.status != 0 || std::ranges::find(files, arguments[0]) == files.end()) return {};

  append(files, arguments);
  for (const std::string& folder : values_of("-L", arguments)) {
    for (const std::string& name : values_of("-l", arguments)) {
      files.push_back(text("{}/lib{}.a", folder, name));
    }
  }
  std::erase_if(files, [](const std::string& path) { return !is_regular_file(path); });
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

void compile(const std::string& nvcc, Words arguments, const std::string& output,
             Signals& signals) {
  append(arguments, {"-lcuda_if_needed", "-o", output});
  Child compiler(simulable_nvcc(nvcc, arguments), STDERR_FILENO);
  if (wait_for(compiler, signals).status != 0) fail("nvcc could not compile {}", arguments[0]);
  if (!is_executable_file(output)) {
    fail("nvcc made no program of {}. Leave options such as -c out of --nvcc-flags", arguments[0]);
  }
}

}  // namespace

Words parse_prerequisites(std::string_view rules) {
  Words files;
  for (std::string& line : split(rules, '\n')) {
    // nvcc puts each file on a line of its own, and escapes only spaces.
    const size_t colon = line.find(" : ");
    line.erase(0, colon == std::string::npos ? line.find_first_not_of(' ') : colon + 3);
    if (line.ends_with(" \\")) line.resize(line.size() - 2);
    for (size_t at = 0; (at = line.find("\\ ", at)) != std::string::npos;) line.erase(at, 1);
    files.push_back(std::move(line));
  }
  return files;
}

Words source_arguments(const std::string& source, const Words& flags, std::string_view target) {
  return compiler_arguments(checked_source_path(source), flags, target);
}

Words source_inputs(const Words& arguments) { return input_files(find_nvcc(), arguments); }

std::string cached_program(const std::string& source, const Words& flags, std::string_view target,
                           Signals& signals) {
  const Words arguments = source_arguments(source, flags, target);
  const std::string nvcc = find_nvcc();
  const std::string folder = cache_folder();
  const std::string recipe = text("{}/{}", folder, recipe_hash(nvcc, arguments, !flags.empty()));
  const std::string listing = recipe + ".inputs";
  const auto program_from = [&](const Words& inputs) {
    return text("{}-{}", recipe, contents_hash(inputs));
  };

  Words inputs = split(read_file(listing).value_or(""), '\n');
  std::string program = program_from(inputs);
  if (!inputs.empty() && is_executable_file(program)) {
    mark_used(listing);
    mark_used(program);
    return program;
  }

  remove_unused_files(folder);
  inputs = input_files(nvcc, arguments);
  program = program_from(inputs);
  TemporaryFile output(folder);
  output.take_descriptor();  // A file that is open for writing cannot be run.
  compile(nvcc, arguments, output.path(), signals);
  // If an input was saved while nvcc ran, there is no telling which version it read.
  if (program != program_from(inputs)) {
    inputs.clear();
    program = program_from(inputs);
  }
  if (!output.rename_to(program)) fail("cannot write {}: {}", program, last_error());

  OutputFile list(listing);
  for (const std::string& path : inputs) list.append(path + "\n");
  list.commit();
  return program;
}

}  // namespace warpwise::cli
