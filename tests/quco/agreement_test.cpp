// The built-in firmware against the same policies compiled for the host.

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <map>
#include <vector>

#include "fixtures.h"
#include "quco/checks.h"
#include "support/random.h"
#include "warpwise/quco/policy.h"

namespace warpwise::quco {
namespace {

/// From 1 to 2^bits, with every size as likely.
uint32_t any_size(test::Random& random, uint32_t bits) {
  return 1 + random.below(size_t{1} << random.below(bits + 1));
}

float any_amount(test::Random& random) { return static_cast<float>(any_size(random, 16)) / 300; }

Request random_request(test::Random& random) {
  Request request = usual_request();
  request.policy = random.pick({Policy::kQuco, Policy::kQuco, Policy::kPaper, Policy::kFixed});
  request.transport = static_cast<Transport>(random.below(3));
  request.jobs = any_size(random, 20) - random.one_in(20);
  request.length = any_size(random, random.pick({14U, 31U})) - random.one_in(20);
  request.splits = random.below(2);
  const uint32_t doublings = random.below(9);
  request.min_tile = 1U << random.below(9);
  request.max_tile = request.min_tile << doublings;
  request.consumer_warps = any_size(random, 4);
  request.producer_warps = any_size(random, 2);
  request.registers = random.below(256);
  request.shared_bytes = any_size(random, 16) - 1;
  request.intensity = random.one_in(2) ? -1 : any_amount(random);
  if (!random.one_in(4)) {
    request.work = {any_amount(random), any_amount(random), any_amount(random), any_amount(random)};
  }
  request.fixed_tile = request.min_tile << random.below(doublings + 1);
  request.fixed_slots = any_size(random, 3);
  request.fixed_stationary_slots = random.below(kMaxSlots + 1);
  request.queue_count = random.one_in(4) ? 1 + random.below(kMaxQueues) : any_size(random, 2);
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    request.queues[index] = {random.one_in(3) ? QueueKind::kStationary : QueueKind::kStreaming,
                             1U << random.below(4),
                             any_size(random, 6),
                             any_size(random, 4) - 1,
                             any_size(random, 10),
                             any_size(random, 5)};
  }
  return request;
}

/// Changes one of the record's words from `first` to before `end`.
template <typename Record, typename Change>
Record with_word_changed(Record record, size_t first, size_t end, test::Random& random,
                         Change change) {
  auto words = std::bit_cast<std::array<uint32_t, sizeof record / 4>>(record);
  uint32_t& word = words[first + random.below(end - first)];
  word = change(word);
  return std::bit_cast<Record>(words);
}

Request damaged(const Request& request, test::Random& random) {
  return with_word_changed(
      request, 0, offsetof(Request, queues[2]) / 4, random, [&](uint32_t word) {
        return random.pick({0U, word + 1, UINT32_MAX, 0x7f800000U, random.word()});
      });
}

Table perturbed(Table table, test::Random& random) {
  for (int change = 0; change < 8; ++change) {
    table = with_word_changed(table, 1, offsetof(Table, reserved) / 4, random, [&](uint32_t word) {
      return static_cast<uint32_t>(1 + uint64_t{word} * (25 + random.below(300)) / 100);
    });
  }
  return table;
}

bool same(const Configuration& a, const Configuration& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

/// Some requests are recent ones again, or those with one word changed, to try the history too.
void compare_on(const Table& table, int requests, test::Random& random,
                std::map<Status, int>& statuses) {
  Unit unit(builtin_firmware(), table);
  std::vector<Request> recent(6, usual_request());
  for (int count = 0; count < requests; ++count) {
    Request& place = recent[random.below(recent.size())];
    if (!random.one_in(4)) place = random_request(random);
    const Request request = random.one_in(4) ? damaged(place, random) : place;

    Configuration on_host{};
    configure(table, request, on_host);
    INFO("request ", count);
    // `configure` also finds out whether the answer is safe.
    const Record record = problem_with(request) ? unit.run(request) : unit.configure(request);
    REQUIRE(same(record.configuration, on_host));
    ++statuses[on_host.status];
  }
}

TEST_CASE("the firmware and the host always agree, and their answers are safe") {
  test::Random random(4);
  std::map<Status, int> statuses;
  for (const std::string& name : spec::builtin_gpus()) {
    INFO(name);
    const Table table = table_of(spec::load_gpu(name, {}));
    compare_on(table, 600, random, statuses);
    for (int variant = 0; variant < 8; ++variant) {
      compare_on(perturbed(table, random), 50, random, statuses);
    }
  }
  CHECK(statuses[Status::kConfigured] > 5000);
  CHECK(statuses[Status::kTooLarge] > 300);
  CHECK(statuses[Status::kBadRequest] > 300);
}

TEST_CASE("recent requests are answered from the history, and older ones afresh") {
  Unit unit(builtin_firmware(), h100_table());
  const auto cycles_for = [&](uint32_t jobs) {
    Request request = usual_request();
    request.jobs = jobs;
    return unit.configure(request).cycles;
  };
  const uint64_t afresh = cycles_for(1000);
  for (const uint32_t jobs : {1001, 1002, 1003}) cycles_for(jobs);
  for (const uint32_t jobs : {1000, 1001, 1002, 1003}) CHECK(cycles_for(jobs) < afresh / 2);
  cycles_for(1004);
  CHECK(cycles_for(1000) > afresh / 2);
}

}  // namespace
}  // namespace warpwise::quco
