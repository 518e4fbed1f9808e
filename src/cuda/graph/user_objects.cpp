#include "cuda/graph/user_objects.h"

#include <climits>

namespace warpwise::cuda::graph {
namespace {

using Holdings = std::map<uint64_t, References>;

struct UserObjects {
  std::map<uint64_t, std::weak_ptr<void>> all;
  Holdings of_program;
};

UserObjects& user_objects() {
  static auto* const instance = new UserObjects;
  return *instance;
}

void check_count(unsigned count) { check_range("the count", count, 1, INT_MAX); }

std::shared_ptr<void> object_of(cudaUserObject_t handle) {
  const auto found = user_objects().all.find(number(handle));
  if (found == user_objects().all.end() || found->second.expired()) {
    refuse(Status::kInvalidValue, "the user object was destroyed or never created");
  }
  return found->second.lock();
}

void add_references(Holdings& holdings, cudaUserObject_t handle, std::shared_ptr<void> object,
                    unsigned count) {
  check_count(count);
  References& references = holdings[number(handle)];
  references = {std::move(object), references.count + count};
}

void drop_references(Holdings& holdings, cudaUserObject_t handle, unsigned count) {
  check_count(count);
  const auto found = holdings.find(number(handle));
  const uint64_t held = found != holdings.end() ? found->second.count : 0;
  if (count > held) {
    refuse(Status::kInvalidValue, "{} references to the user object are given up, of {}", count,
           held);
  }
  found->second.count -= count;
  if (count == held) holdings.erase(found);
}

}  // namespace

cudaUserObject_t create_user_object(void* data, cudaHostFn_t destructor, unsigned count) {
  at(destructor);
  check_count(count);
  std::erase_if(user_objects().all, [](const auto& item) { return item.second.expired(); });
  auto* const handle = as_pointer<cudaUserObject_t>(new_handle());
  const std::shared_ptr<void> object(data, destructor);
  user_objects().all[number(handle)] = object;
  add_references(user_objects().of_program, handle, object, count);
  return handle;
}

void retain(cudaUserObject_t object, unsigned count) {
  add_references(user_objects().of_program, object, object_of(object), count);
}

void release(cudaUserObject_t object, unsigned count) {
  drop_references(user_objects().of_program, object, count);
}

void retain(Graph& graph, cudaUserObject_t object, unsigned count, bool move) {
  const std::shared_ptr<void> shared = object_of(object);
  if (move) release(object, count);
  add_references(graph.user_objects, object, shared, count);
}

void release(Graph& graph, cudaUserObject_t object, unsigned count) {
  drop_references(graph.user_objects, object, count);
}

}  // namespace warpwise::cuda::graph
