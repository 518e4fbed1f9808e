// What each kind of work does when its turn comes.

#include <utility>

#include "alu/float_mode.h"
#include "device/node.h"

namespace warpwise::device {
namespace {

void define_rows(check::Ledger* ledger, const Place& place, const Extent& extent) {
  for (uint64_t slice = 0; ledger != nullptr && slice < extent.depth; ++slice) {
    for (uint64_t row = 0; row < extent.height; ++row) {
      ledger->note_write(place.address + row * place.row_pitch + slice * place.slice_pitch,
                         extent.width);
    }
  }
}

}  // namespace

class Device::State::KernelServices final : public exec::Services {
 public:
  KernelServices(State& state, const Launch& launch, uint64_t ticket)
      : state_(state), launch_(launch), ticket_(ticket) {}
  ~KernelServices() override {
    if (printed_) std::fflush(state_.host.output);
  }
  KernelServices(const KernelServices&) = delete;
  KernelServices& operator=(const KernelServices&) = delete;

  void print(std::string_view output) override {
    std::fwrite(output.data(), 1, output.size(), state_.host.output);
    state_.has_printed = printed_ = true;
  }

  void print_assertion(std::string_view message) override {
    std::fwrite(message.data(), 1, message.size(), state_.host.errors);
    if (!message.ends_with('\n')) std::fputc('\n', state_.host.errors);
  }

  uint64_t allocate(uint64_t bytes, uint64_t alignment) override {
    const Lock lock = state_.queue.lock();
    return state_.heap.allocate(bytes, state_.memory, state_.limit(Limit::kHeapBytes), alignment);
  }

  bool release(uint64_t address) override {
    const Lock lock = state_.queue.lock();
    return state_.heap.release(address);
  }

  std::optional<exec::RuntimeAnswer> call_runtime(const exec::RuntimeCall& call) override {
    return state_.call_runtime(launch_, ticket_, call);
  }

  void warn(std::string_view message) override {
    state_.observer.warning(message);
    state_.queue.suspect_stall();
  }

  void progress(uint64_t blocks_done, uint64_t warp_instructions) override {
    state_.observer.progress(
        {launch_.kernel->name, blocks_done, launch_.grid.grid.count(), warp_instructions});
  }

  bool host_can_write() override { return state_.node.host_can_write(); }

 private:
  State& state_;
  const Launch& launch_;
  uint64_t ticket_;
  bool printed_ = false;
};

std::optional<double> Device::State::begin(const Work& work, uint64_t ticket, double start_ns) {
  if (const auto* launch = std::get_if<Launch>(&work))
    return begin_launch(*launch, ticket, start_ns);
  if (const auto* call = std::get_if<HostCall>(&work)) call->function(fault);
  if (const auto* release = std::get_if<Release>(&work)) {
    const Lock lock = queue.lock();
    memory.release(release->allocation);
  }
  if (const auto* errand = std::get_if<Errand>(&work)) {
    const Lock lock = queue.lock();
    return errand->run(ticket, start_ns) ? std::optional(start_ns) : std::nullopt;
  }
  if (fault != Status::kSuccess) return start_ns;

  const alu::FloatModeGuard float_mode;
  if (const auto* checked = std::get_if<CheckedCopy>(&work)) {
    perform(*checked);
    note_write(checked->copy.to);
    define_rows(memory.ledger(), checked->copy.to, checked->copy.extent);
    for (const auto& device : node.states) device->runner.passed_through_l2(checked->copy);
    const auto kind = checked->peer_hops != 0
                          ? TransferRecord::Kind::kPeer
                          : static_cast<TransferRecord::Kind>(checked->copy.direction);
    return note_transfer({.kind = kind,
                          .bytes = checked->copy.extent.bytes(),
                          .stream = checked->stream,
                          .start_ns = start_ns,
                          .end_ns = start_ns + duration_ns(*checked, options.gpu)});
  }
  if (const auto* fill = std::get_if<Fill>(&work)) {
    perform(*fill);
    note_write(fill->to);
    define_rows(memory.ledger(), fill->to, fill->extent);
    for (const auto& device : node.states) device->runner.passed_through_l2(*fill);
    return note_transfer({.bytes = fill->extent.bytes(),
                          .stream = fill->stream,
                          .start_ns = start_ns,
                          .end_ns = start_ns + duration_ns(*fill, options.gpu)});
  }
  return start_ns + (std::holds_alternative<EventRecord>(work) ? options.gpu.launch.event_ns : 0);
}

double Device::State::note_transfer(TransferRecord record) {
  if (options.record_transfers) {
    record.device = node.devices[ordinal]->number();
    observer.transferred(record);
  }
  return record.end_ns;
}

void Device::State::note_write(const Place& place) {
  const Lock lock = queue.lock();
  memory.note_write(place.address);
}

void Device::State::choose_sampling(KernelRunner::Job& job) {
  Lock lock = queue.lock();
  const sampling::Circumstances circumstances{
      .overlaps = queue.timeline().may_overlap(job.ticket),
      .alone = !queue.host_is_free() && !memory.shared_with_processes()};
  lock.unlock();
  runner.choose_sampling(job, circumstances);
  lock.lock();
  queue.set_timed(job.ticket, job.launch.timed);
}

std::optional<double> Device::State::begin_launch(const Launch& launch, uint64_t ticket,
                                                  double start_ns) {
  if (fault != Status::kSuccess) {
    node.records.add(launch.number, std::nullopt);
    return start_ns;
  }
  const alu::FloatModeGuard float_mode;
  KernelRunner::Job job{launch, ticket, start_ns,
                        std::make_unique<KernelServices>(*this, launch, ticket)};
  if (launch.grid.cooperative) {
    // The driver gives it two words: their own size, and the grid's barrier.
    constexpr uint32_t kBytes = 8;
    job.workspace =
        std::make_unique<InternalBuffer>(kBytes, memory, "the barrier of a cooperative launch");
    *reinterpret_cast<uint32_t*>(exec::host_pointer(job.workspace->address())) = kBytes;
    job.launch.grid.workspace = job.workspace->address();
  }
  const bool samples = options.mode == Mode::kSampled && launch.selected;
  job.launch.timed |= samples;  // So that techniques are judged by cycles.
  if (options.placement && launch.selected) place(job);
  if (host.tuner && launch.selected) job.tuning = tune(job.launch);
  if (const auto& listing = job.launch.kernel->listing;
      listing && listed_.insert(listing->id).second) {
    observer.code_listed(*listing);
  }
  if (samples) choose_sampling(job);
  if (job.launch.timed) {
    if (host.advisor) prepare_replays(job);
    runner.start_timed(std::move(job));
    return std::nullopt;
  }
  std::optional<KernelRunner::Ended> untimed =
      runner.run_untimed(std::move(job), [this] { return queue.has_other_work(); });
  if (!untimed) return std::nullopt;
  std::vector<KernelRunner::Ended> ended;
  ended.push_back(std::move(*untimed));
  return node.conclude(*this, std::move(ended)).front().end_ns;
}

}  // namespace warpwise::device
