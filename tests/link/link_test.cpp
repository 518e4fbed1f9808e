#include <doctest/doctest.h>

#include <thread>

#include "base/error.h"
#include "link/libraries.h"
#include "link/listener.h"
#include "link/records.h"
#include "report/sample_launch.h"

namespace warpwise::link {
namespace {

using Lines = std::vector<std::string>;

class Transcript : public RunObserver {
 public:
  void launch_ended(const device::LaunchRecord& record) override { add("launch", record.name); }
  void progress(const device::Progress& progress) override { add("progress", progress.kernel); }
  void warning(std::string_view message) override { add("warning", message); }
  void lost_determinism(std::string_view /*reason*/) override { lines.emplace_back("unordered"); }
  void process_connected() override { lines.emplace_back("connected"); }
  void unsupported(std::string_view message) override { add("unsupported", message); }
  void aborted(std::string_view /*message*/) override { lines.emplace_back("aborted"); }
  void library_refused(std::string_view library, std::string_view executable) override {
    add(library, executable);
  }

  Lines lines;

 private:
  void add(std::string_view kind, std::string_view detail) {
    lines.push_back(text("{} {}", kind, detail));
  }
};

struct Run {
  Descriptor greeted(std::string_view version = kProtocolVersion) const {
    Descriptor socket = connect_to(listener.address());
    REQUIRE(send_frame(socket, Message::kHello, version));
    return socket;
  }

  Transcript heard;
  Listener listener{test::sample_options(), heard};
};

TEST_CASE("a launch record comes back whole") {
  for (device::LaunchRecord sent : {test::sample_launch(), test::untimed(test::sample_launch())}) {
    sent.result.outcome = exec::Outcome::kTrap;
    sent.result.message = std::string("a\0\xFF", 3);
    const device::LaunchRecord received = decode_launch(encode(sent));
    CHECK(received.result == sent.result);
    CHECK(received.name == sent.name);
    CHECK(received.grid == sent.grid);
    CHECK(received.occupancy_limiter == sent.occupancy_limiter);
    CHECK(received.cpu_seconds == sent.cpu_seconds);
  }
}

TEST_CASE("options come back whole") {
  device::Options sent = test::sample_options();
  sent.kernel_pattern = "a|b";
  sent.launch_count = 0;
  sent.max_cycles = uint64_t{1} << 40;
  const device::Options received = decode_options(encode(sent));
  CHECK(spec::to_toml(received.gpu) == spec::to_toml(sent.gpu));
  CHECK(received.threads == 3);
  CHECK(received.kernel_pattern == "a|b");
  CHECK(received.launch_count == sent.launch_count);
  CHECK(received.max_cycles == sent.max_cycles);
}

TEST_CASE("a record of the wrong length is an error") {
  const std::string whole = encode(test::sample_launch());
  for (size_t length = 0; length < whole.size(); ++length) {
    CHECK_THROWS_AS(decode_launch(whole.substr(0, length)), Error);
  }
  CHECK_THROWS_AS(decode_launch(whole + "x"), Error);
}

TEST_CASE_FIXTURE(Run, "processes that ran one after another are heard in order") {
  for (const char* name : {"first", "second"}) {
    send_frame(greeted(), Message::kLaunch, encode(test::sample_launch(name)));
  }
  listener.deliver();
  CHECK(heard.lines == Lines{"connected", "launch first", "connected", "launch second"});
  CHECK_FALSE(listener.has_peers());
}

TEST_CASE_FIXTURE(Run, "processes that run at once have no fixed order") {
  const Descriptor first = greeted();
  const Descriptor second = greeted();
  listener.deliver();
  CHECK(heard.lines == Lines{"connected", "unordered", "connected"});
  CHECK(listener.has_peers());
}

TEST_CASE_FIXTURE(Run, "a record may be larger than the socket holds") {
  const std::string large(3'000'000, 'x');
  std::thread sender([&] { send_frame(connect_to(listener.address()), Message::kWarning, large); });
  while (heard.lines.empty()) {
    listener.wait({}, std::chrono::seconds(1));
    listener.deliver();
  }
  sender.join();
  CHECK(heard.lines == Lines{"warning " + large});
}

TEST_CASE_FIXTURE(Run, "a process that dies inside a record loses only that record") {
  {
    const Descriptor socket = greeted();
    send_frame(socket, Message::kProgress, encode(device::Progress{.kernel = "k"}));
    const FrameHeader header{Message::kLaunch, 1000};
    REQUIRE(write(socket.get(), &header, sizeof(header)) == sizeof(header));
  }
  listener.deliver();
  CHECK(heard.lines == Lines{"connected", "progress k"});
}

TEST_CASE_FIXTURE(Run, "a library from another build is turned away") {
  const Descriptor socket = greeted("warpwise link 0");
  listener.deliver();
  CHECK(heard.lines == Lines{"aborted"});
  CHECK_FALSE(send_frame(socket, Message::kWarning, "anyone there?"));
}

TEST_CASE("libraries are told apart by name") {
  CHECK(classify_library("libcudart.so.13") == Library::kRuntime);
  CHECK(classify_library("/opt/cuda/lib/libcudart.so.13.0.96") == Library::kRuntime);
  CHECK(classify_library("libcudart.so") == Library::kRuntime);
  CHECK(classify_library("libcudart.so.12") == Library::kRuntime12);
  CHECK(classify_library("libcudart.so.11.0") == Library::kOtherRuntime);
  CHECK(classify_library("libcuda.so.1") == Library::kDriver);
  CHECK(classify_library("libcublasLt.so.13") == Library::kClosed);
  CHECK(classify_library("/home/libcublas/libcurl.so.4") == Library::kUnrelated);
}

}  // namespace
}  // namespace warpwise::link
