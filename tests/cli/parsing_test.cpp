#include <doctest/doctest.h>

#include "base/error.h"
#include "cli/compile_cache.h"
#include "cli/elf_program.h"
#include "cli/files.h"
#include "cli/nvcc.h"
#include "cli/words.h"

namespace warpwise::cli {
namespace {

TEST_CASE("flags are split as a shell would, with nothing expanded") {
  CHECK(split_quoted("  -O3\t-DN=4\r\n") == Words{"-O3", "-DN=4"});
  CHECK(split_quoted(R"(-I"my folder" -I'it"s' a\ b '')") ==
        Words{"-Imy folder", "-Iit\"s", "a b", ""});
  CHECK(split_quoted(R"("a\"b\n" 'a\b')") == Words{"a\"b\\n", "a\\b"});
  CHECK(split_quoted("$HOME ~ * `x`;") == Words{"$HOME", "~", "*", "`x`;"});
  CHECK_THROWS_AS(split_quoted("-DA='b"), Error);
}

TEST_CASE("prerequisites are read from several rules") {
  CHECK(parse_prerequisites("a.o : /x/a.cu \\\n    /x/my\\ folder/h#.h\nb.o : b.cpp\n") ==
        Words{"/x/a.cu", "/x/my folder/h#.h", "b.cpp"});
}

TEST_CASE("a plan names each architecture that would lose its PTX, once") {
  const NvccPlan plan = parse_nvcc_plan(R"(#$ TOP=/opt/my cuda/bin/..
#$ gcc -D__CUDACC_VER_MAJOR__=13 -E a.cu
#$ cicc -arch compute_90 a.ii
#$ cicc -arch compute_90a a.ii
#$ fatbinary "--image3=kind=ptx,sm=90,file=a.ptx" "--image3=kind=elf,sm=90a,file=a.cubin"
#$ cicc -arch compute_90a b.ii
)");
  CHECK(plan.toolkit == "/opt/my cuda/bin/..");
  CHECK(plan.cuda_major == "13");
  CHECK(plan.missing_ptx == Words{"90a"});
  CHECK(parse_nvcc_plan("#$ cicc -arch compute_90 a.ii\n#$ ptxas a.ptx").missing_ptx.empty());
}

TEST_CASE("a damaged ELF file is read without harm") {
  const ElfProgram self = read_elf("/proc/self/exe").value_or(ElfProgram{});
  CHECK(has_option(self.needed_libraries, {"libc.so.6"}));
  CHECK_FALSE(self.has_device_code);

  const std::string whole = read_file("/bin/sh").value_or("");
  REQUIRE(whole.size() > 4096);
  TemporaryFile copy(temporary_folder());
  const Descriptor file = copy.take_descriptor();
  REQUIRE(write_all(file.get(), whole));

  // The header is at the start, and the section table at the end.
  for (size_t i = 0; i < 2048; ++i) {
    const size_t at = i < 64 ? i : whole.size() - (i - 63);
    REQUIRE(pwrite(file.get(), "\xFF", 1, static_cast<off_t>(at)) == 1);
    CHECK_NOTHROW(read_elf(copy.path()));
    REQUIRE(pwrite(file.get(), &whole[at], 1, static_cast<off_t>(at)) == 1);
  }
  REQUIRE(ftruncate(file.get(), 4096) == 0);
  CHECK_FALSE(read_elf(copy.path()));
}

}  // namespace
}  // namespace warpwise::cli
