#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace curig {

// Computes each value once, however many threads ask. A failure is remembered too.
template <typename Value>
class Memo {
 public:
  template <typename Compute>
  const Value& get(const std::string& key, Compute compute) {
    std::unique_lock table_lock(mutex_);
    Slot& slot = slots_[key];
    table_lock.unlock();
    const std::lock_guard slot_lock(slot.mutex);
    if (!slot.value && !slot.failure) {
      try {
        slot.value.emplace(compute());
      } catch (...) {
        slot.failure = std::current_exception();
      }
    }
    if (slot.failure) std::rethrow_exception(slot.failure);
    return *slot.value;
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<Value> value;
    std::exception_ptr failure;
  };
  std::mutex mutex_;
  std::map<std::string, Slot> slots_;
};

}  // namespace curig
