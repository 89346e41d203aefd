#include "base/parallel.h"

#include <sched.h>

#include <algorithm>

namespace curig {
namespace {

// False if the process is at its limit. The work is then done with the threads that there are.
template <typename Thread, typename Work>
bool add_thread(std::vector<Thread>& threads, const Work& work) {
  try {
    threads.emplace_back(work);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

size_t usable_cpus() {
  cpu_set_t set;
  if (::sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
  return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto serve = [&] {
    try {
      for (size_t index = 0; (index = next++) < count;) work(index);
    } catch (...) {
      const std::lock_guard guard(mutex);
      if (!failure) failure = std::current_exception();
      next = count;
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(count, threads) && add_thread(helpers, serve)) continue;
    serve();
  }
  if (failure) std::rethrow_exception(failure);
}

WorkPool::~WorkPool() {
  {
    const std::lock_guard guard(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkPool::run(const std::vector<Job>& jobs) {
  Batch batch{.remaining = jobs.size()};
  std::unique_lock lock(mutex_);
  while (threads_.size() < limit_ && add_thread(threads_, [this] { serve(); })) continue;
  if (threads_.empty()) {
    lock.unlock();
    for (const Job& job : jobs) job.run();
    return;
  }
  for (const Job& job : jobs) queue_.insert({job.weight, {&job, &batch}});
  work_arrived_.notify_all();
  batch_ended_.wait(lock, [&] { return batch.remaining == 0; });
  if (batch.failure) std::rethrow_exception(batch.failure);
}

void WorkPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const auto [job, batch] = queue_.begin()->second;
    queue_.erase(queue_.begin());
    if (!batch->failure) {
      lock.unlock();
      std::exception_ptr failure;
      try {
        job->run();
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (!batch->failure) batch->failure = failure;
    }
    if (--batch->remaining == 0) batch_ended_.notify_all();
  }
}

Budget::Interest::Interest(Budget& budget, uint64_t priority) : budget_(budget) {
  const std::lock_guard guard(budget_.mutex_);
  entry_ = budget_.interests_.insert(priority);
}

Budget::Interest::~Interest() {
  const std::lock_guard guard(budget_.mutex_);
  budget_.interests_.erase(entry_);
}

bool Budget::is_first(uint64_t priority) const {
  return waiting_.empty() && (interests_.empty() || *interests_.rbegin() <= priority);
}

bool Budget::has_spare_for(uint64_t priority) {
  const std::lock_guard guard(mutex_);
  return is_first(priority) && (free_ > 0 || !interests_.empty());
}

bool Budget::Share::try_add(uint64_t amount, uint64_t priority) {
  const std::lock_guard guard(budget_.mutex_);
  if (budget_.free_ < amount || !budget_.is_first(priority)) return false;
  budget_.free_ -= amount;
  amount_ += amount;
  return true;
}

void Budget::Share::resize(uint64_t amount, uint64_t priority) {
  amount = std::min(amount, budget_.total_);
  std::unique_lock lock(budget_.mutex_);
  budget_.free_ += amount_;
  budget_.changed_.notify_all();
  if (amount > 0) {
    const auto place = budget_.waiting_.insert(priority);
    budget_.changed_.wait(
        lock, [&] { return budget_.free_ >= amount && *budget_.waiting_.rbegin() == priority; });
    budget_.waiting_.erase(place);
    budget_.changed_.notify_all();
  }
  budget_.free_ -= amount;
  amount_ = amount;
}

}  // namespace curig
