#include "device/timeline.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <utility>

#include "device/architecture.h"
#include "device/options.h"

namespace warpwise::device {
namespace {

void raise_to(double& latest, double ns) { latest = std::max(latest, ns); }

uint64_t first_ticket(const std::shared_ptr<Stream>& stream) {
  return stream->pieces.front().mark->ticket;
}

bool has_begun(const std::shared_ptr<Stream>& stream) { return stream->pieces.front().begun; }

const Launch* begun_launch(const std::shared_ptr<Stream>& stream) {
  return has_begun(stream) ? std::get_if<Launch>(&stream->pieces.front().work) : nullptr;
}

}  // namespace

void Frontier::add(std::shared_ptr<const Mark> mark) {
  if (mark) marks_.push_back(std::move(mark));
}

std::optional<double> Frontier::end_ns() const {
  double latest = ended_ns_;
  for (const auto& mark : marks_) {
    const std::optional<double> end = mark->end_ns;
    if (!end) return std::nullopt;
    raise_to(latest, *end);
  }
  return latest;
}

uint64_t Frontier::last_ticket() const {
  uint64_t last = 0;
  for (const auto& mark : marks_) last = std::max(last, mark->ticket);
  return last;
}

std::shared_ptr<const Mark> Timeline::submit(Work work, const std::shared_ptr<Stream>& stream,
                                             std::shared_ptr<const Mark> event) {
  if (const auto* launch = std::get_if<Launch>(&work)) {
    host_launches();
    // The host waits for the unit's answer, while earlier work goes on.
    if (launch->quco)
      host_ns_ += static_cast<double>(launch->quco->cycles) * 1e3 / gpu_.quco.clock_mhz;
  }
  poll_ns_ = kFirstPollNs;

  Frontier after = start_in(*stream);
  after.add(std::move(event));
  std::shared_ptr<const Mark> mark = add(std::move(work), stream, std::move(after));
  stream->pieces.back().submitted_ns = host_ns_;
  return mark;
}

std::shared_ptr<const Mark> Timeline::add(Work work, const std::shared_ptr<Stream>& stream,
                                          Frontier after, std::optional<uint64_t> place) {
  const auto mark = std::make_shared<Mark>(Mark{++last_ticket_});

  if (stream->pieces.empty()) busy_.push_back(stream);
  stream->pieces.push_back(
      {std::move(work), std::move(after), 0, mark, place.value_or(mark->ticket)});
  ++length_;
  stream->tail = mark;
  if (stream->kind == Stream::Kind::kLegacy) devices_[stream->device].legacy_tail = mark;
  return mark;
}

void Timeline::postpone(uint64_t ticket, Frontier after) {
  Piece& piece = (*std::ranges::find(busy_, ticket, first_ticket))->pieces.front();
  piece.after = std::move(after);
  piece.begun = false;
}

void Timeline::prolong(uint64_t ticket, Frontier children) {
  (*std::ranges::find(busy_, ticket, first_ticket))->pieces.front().children = std::move(children);
}

void Timeline::set_timed(uint64_t ticket, bool timed) {
  Piece& piece = (*std::ranges::find(busy_, ticket, first_ticket))->pieces.front();
  std::get<Launch>(piece.work).timed = timed;
}

bool Timeline::may_overlap(uint64_t ticket) const {
  const auto& own = *std::ranges::find(busy_, ticket, first_ticket);
  struct Cursor {
    const Stream* stream;
    size_t next = 0;
  };
  std::vector<Cursor> cursors;
  for (const auto& other : busy_) {
    if (other == own) continue;
    if (has_begun(other)) return true;
    cursors.push_back({other.get()});
  }

  // Follows the other streams as far as they can go while this launch has not ended.
  std::set<uint64_t> passed;
  const auto is_ready = [&](const Piece& piece) {
    return std::ranges::all_of(piece.after.marks(), [&](const auto& mark) {
      return mark->end_ns || passed.contains(mark->ticket);
    });
  };
  for (size_t before = SIZE_MAX; std::exchange(before, passed.size()) != passed.size();) {
    for (auto& [stream, next] : cursors) {
      for (; next < stream->pieces.size() && is_ready(stream->pieces[next]); ++next) {
        const Piece& piece = stream->pieces[next];
        if (stream->device == own->device && std::holds_alternative<Launch>(piece.work)) {
          return true;
        }
        passed.insert(piece.mark->ticket);
      }
    }
  }
  return false;
}

std::set<uint64_t> Timeline::awaited_by(const Stream& stream) const {
  std::map<uint64_t, const Frontier*> unseen;
  for (const auto& other : busy_) {
    for (const Piece& piece : other->pieces) unseen[piece.mark->ticket] = &piece.after;
  }
  std::set<uint64_t> awaited;
  const Frontier start = start_in(stream);
  for (std::vector<const Frontier*> open{&start}; !open.empty();) {
    const Frontier& frontier = *open.back();
    open.pop_back();
    for (const auto& mark : frontier.marks()) {
      const auto piece = unseen.find(mark->ticket);
      if (piece == unseen.end()) continue;
      awaited.insert(piece->first);
      open.push_back(piece->second);
      unseen.erase(piece);
    }
  }
  return awaited;
}

Frontier Timeline::start_in(const Stream& stream) const {
  Frontier start = end_of(stream);
  if (stream.kind == Stream::Kind::kBlocking) start.add(devices_[stream.device].legacy_tail);
  return start;
}

/// Work can wait for newer work, such as the body that a graph's branch has chosen.
const Piece* Timeline::oldest_ready() const {
  const auto age = [](const Piece& piece) { return std::pair(piece.place, piece.mark->ticket); };
  const Piece* oldest = nullptr;
  for (const auto& stream : busy_) {
    const Piece& piece = stream->pieces.front();
    if ((oldest == nullptr || age(piece) < age(*oldest)) && piece.after.end_ns()) oldest = &piece;
  }
  return oldest;
}

std::optional<Timeline::Turn> Timeline::next(uint64_t awaited_ticket, bool stalled) const {
  const Piece* oldest = oldest_ready();
  std::bitset<kMaxDevices> sms_taken;
  for (const auto& stream : busy_) {
    const Launch* launch = begun_launch(stream);
    if (launch != nullptr && launch->sampled) sms_taken.set(stream->device);
  }
  const auto held_back = [&](const Piece& piece, uint32_t device) {
    if (const auto* launch = std::get_if<Launch>(&piece.work)) {
      return sms_taken[device] || (!launch->timed && &piece != oldest);
    }
    return std::holds_alternative<HostCall>(piece.work) && piece.mark->ticket > awaited_ticket;
  };
  std::optional<Turn> first;
  for (const auto& stream : busy_) {
    Piece& piece = stream->pieces.front();
    const uint64_t ticket = piece.mark->ticket;
    if (piece.begun || (!stalled && held_back(piece, stream->device))) continue;
    const std::optional<double> ready_ns = piece.after.end_ns();
    if (!ready_ns) continue;
    const double start_ns = start_of(piece, devices_[stream->device], *ready_ns);
    if (!first ||
        std::pair(start_ns, ticket) < std::pair(first->start_ns, first->piece->mark->ticket)) {
      first = Turn{&piece, start_ns, stream->device};
    }
  }
  return first;
}

Timeline::Unit Timeline::unit_of(const Work& work) const {
  if (const auto* checked = std::get_if<CheckedCopy>(&work)) {
    switch (checked->peer_hops != 0 ? Direction::kToHost : checked->copy.direction) {
      case Direction::kToDevice: return Unit::kFirstCopyEngine;
      case Direction::kToHost:
        return copy_engines(gpu_) > 1 ? Unit::kSecondCopyEngine : Unit::kFirstCopyEngine;
      case Direction::kDeviceToDevice: return Unit::kSms;
      default: return Unit::kNone;
    }
  }
  const bool computes = std::holds_alternative<Launch>(work) || std::holds_alternative<Fill>(work);
  return computes ? Unit::kSms : Unit::kNone;
}

double Timeline::start_of(const Piece& piece, const DeviceTimes& device, double ready_ns) const {
  if (const Unit unit = unit_of(piece.work); unit != Unit::kNone) {
    raise_to(ready_ns, device.unit_end_ns[static_cast<size_t>(unit)]);
  }
  if (const auto* launch = std::get_if<Launch>(&piece.work)) {
    if (!launch->timed) raise_to(ready_ns, device.timed_end_ns);
    ready_ns += gpu_.launch.overhead_ns * (launch->in_graph ? gpu_.launch.graph_share : 1);
  }
  return std::max(ready_ns, piece.submitted_ns);
}

void Timeline::complete(uint64_t ticket, double end_ns) {
  const auto place = std::ranges::find(busy_, ticket, first_ticket);
  Stream& stream = **place;
  Piece& piece = stream.pieces.front();

  const auto* launch = std::get_if<Launch>(&piece.work);
  const bool shared_sms = launch != nullptr && launch->timed && !launch->sampled;
  DeviceTimes& device = devices_[stream.device];
  raise_to(shared_sms ? device.timed_end_ns
                      : device.unit_end_ns[static_cast<size_t>(unit_of(piece.work))],
           end_ns);
  if (stream.kind != Stream::Kind::kNonBlocking) raise_to(device.blocking_end_ns, end_ns);
  raise_to(device.end_ns, end_ns);
  raise_to(end_ns_, end_ns);

  if (piece.children) {
    piece = {EventWait{}, std::move(*piece.children), 0, piece.mark, piece.place};
    return;
  }
  piece.mark->end_ns = end_ns;
  stream.pieces.pop_front();
  --length_;
  if (stream.pieces.empty()) busy_.erase(place);
}

void Timeline::complete_all_begun(double end_ns) {
  while (any_begun()) complete(first_ticket(*std::ranges::find_if(busy_, has_begun)), end_ns);
}

size_t Timeline::begun() const { return std::ranges::count_if(busy_, has_begun); }

bool Timeline::any_untimed_begun() const {
  return std::ranges::any_of(busy_, [](const std::shared_ptr<Stream>& stream) {
    const Launch* launch = begun_launch(stream);
    return launch != nullptr && !launch->timed;
  });
}

uint64_t Timeline::oldest_ticket() const {
  uint64_t oldest = last_ticket_;
  for (const auto& stream : busy_) oldest = std::min(oldest, first_ticket(stream));
  return oldest;
}

Frontier Timeline::end_of(const Stream& stream) const {
  if (stream.kind != Stream::Kind::kLegacy) return Frontier(stream.tail);
  Frontier blocking(devices_[stream.device].blocking_end_ns);
  for (const auto& other : busy_) {
    if (other->device != stream.device) continue;
    if (other->kind != Stream::Kind::kNonBlocking) blocking.add(other->tail);
  }
  return blocking;
}

Frontier Timeline::end_of_device(uint32_t device) const {
  Frontier all(devices_[device].end_ns);
  for (const auto& stream : busy_) {
    if (stream->device == device) all.add(stream->tail);
  }
  return all;
}

Frontier Timeline::end_of_all() const {
  Frontier all(end_ns_);
  for (const auto& stream : busy_) all.add(stream->tail);
  return all;
}

void Timeline::host_waits_until(double ns) { raise_to(host_ns_, ns); }

bool Timeline::host_polls(const Frontier& goal) {
  if (const std::optional<double> end = goal.end_ns(); end && *end <= host_ns_ + poll_ns_) {
    host_waits_until(*end);
    return true;
  }
  host_ns_ += poll_ns_;
  // So that a program that sleeps between its polls does not need thousands.
  poll_ns_ *= 2;
  return false;
}

}  // namespace warpwise::device
