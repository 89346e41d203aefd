#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace curig {

size_t usable_cpus();

// Calls work(0) to work(count - 1), started in that order on at most `threads` threads. After a
// failure nothing more starts, and the first failure is rethrown once all have stopped.
void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& work);

// Threads for CPU work, shared by all archives. The heaviest waiting job runs first: one deflate
// stream is serial, so the longest must start earliest.
class WorkPool {
 public:
  struct Job {
    uint64_t weight = 0;
    std::function<void()> run;
  };

  explicit WorkPool(size_t threads) : limit_(threads) {}
  WorkPool(const WorkPool&) = delete;
  WorkPool& operator=(const WorkPool&) = delete;
  ~WorkPool();

  // Returns when all have ended. After a failure the rest are skipped, and it is rethrown.
  void run(const std::vector<Job>& jobs);

 private:
  struct Batch {
    size_t remaining = 0;
    std::exception_ptr failure;
  };
  void serve();

  size_t limit_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable batch_ended_;
  std::multimap<uint64_t, std::pair<const Job*, Batch*>, std::greater<>> queue_;
  std::vector<std::thread> threads_;
  bool stopping_ = false;
};

// A limited amount of something (connections, decoder memory) that threads wait for.
class Budget {
 public:
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { resize(0); }

    // Gives back what it holds before it waits, so that two shares cannot block each other.
    // Waiters with a higher priority are served first.
    void resize(uint64_t amount, uint64_t priority = 0);
    // Takes more only if it is free now, nobody waits, and no higher priority has an Interest.
    bool try_add(uint64_t amount, uint64_t priority);

   private:
    Budget& budget_;
    uint64_t amount_ = 0;
  };

  // While it lasts, what is spare is kept from lower priorities.
  class Interest {
   public:
    Interest(Budget& budget, uint64_t priority);
    Interest(const Interest&) = delete;
    Interest& operator=(const Interest&) = delete;
    ~Interest();

   private:
    Budget& budget_;
    std::multiset<uint64_t>::iterator entry_;
  };

  explicit Budget(uint64_t total) : total_(total), free_(total) {}
  [[nodiscard]] uint64_t total() const { return total_; }
  // Whether an Interest of this priority would get anything.
  [[nodiscard]] bool has_spare_for(uint64_t priority);

 private:
  [[nodiscard]] bool is_first(uint64_t priority) const;

  uint64_t total_;
  uint64_t free_;
  std::multiset<uint64_t> waiting_;
  std::multiset<uint64_t> interests_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace curig
