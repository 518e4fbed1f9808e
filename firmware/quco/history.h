// Recent configurations, so that a repeated launch need not run the policy again.

#pragma once

#include <stddef.h>

#include "warpwise/quco/interface.h"

namespace warpwise::quco {

/// A ring of entries, from which the oldest gives way. An entry is its count of queues, the request
/// and the configuration, both without the queues that they do not use.
class History {
 public:
  /// Only if the whole request is the same.
  bool recall(const Request& request, Configuration& configuration) const {
    for (uint32_t entry = oldest_; entry != end_; entry += entry_words(at(entry))) {
      const uint32_t queues = at(entry);
      if (!holds(entry + 1, request, request_words(queues))) continue;
      const uint32_t answer = entry + 1 + request_words(queues);
      Word* words = reinterpret_cast<Word*>(&configuration);
      for (uint32_t index = 0; index < configuration_words(queues); ++index) {
        words[index] = at(answer + index);
      }
      return true;
    }
    return false;
  }

  /// The request must be valid.
  void remember(const Request& request, const Configuration& configuration) {
    const uint32_t queues = request.queue_count;
    while (end_ - oldest_ + entry_words(queues) > kWords) oldest_ += entry_words(at(oldest_));
    append(&queues, 1);
    append(&request, request_words(queues));
    append(&configuration, configuration_words(queues));
  }

 private:
  using Word = uint32_t __attribute__((may_alias));
  static constexpr uint32_t kWords = 256;

  static constexpr uint32_t request_words(uint32_t queues) {
    return offsetof(Request, queues) / 4 + queues * (sizeof(QueueRequest) / 4);
  }
  static constexpr uint32_t configuration_words(uint32_t queues) {
    return offsetof(Configuration, queues) / 4 + queues * (sizeof(Descriptor) / 4);
  }
  static constexpr uint32_t entry_words(uint32_t queues) {
    return 1 + request_words(queues) + configuration_words(queues);
  }
  static_assert(sizeof(Request) + sizeof(Configuration) < kWords * 4);

  uint32_t at(uint32_t position) const { return words_[position % kWords]; }

  bool holds(uint32_t position, const Request& request, uint32_t count) const {
    const Word* words = reinterpret_cast<const Word*>(&request);
    for (uint32_t index = 0; index < count; ++index) {
      if (words[index] != at(position + index)) return false;
    }
    return true;
  }

  void append(const void* record, uint32_t count) {
    const Word* words = static_cast<const Word*>(record);
    uint32_t end = end_;
    for (uint32_t index = 0; index < count; ++index) words_[end++ % kWords] = words[index];
    end_ = end;
  }

  // Positions only grow, and wrap round with the ring.
  uint32_t oldest_ = 0;
  uint32_t end_ = 0;
  uint32_t words_[kWords] = {};
};

}  // namespace warpwise::quco
