// The Fetcher's second half: bytes into the store, hashed as they arrive.
#include <fcntl.h>

#include "fetch/fetcher.h"
#include "fetch/pip.h"
#include "store/partial.h"

namespace curig {
namespace {

Error wrong_bytes(std::string_view expected, std::string_view got, const Location& from) {
  const bool local = !from.through_pip && from.url.is_file();
  return {Kind::integrity,
          strf("the download does not match its pin\n  expected {}\n  got      {}\n  from {}",
               expected, got, from.describe()),
          local ? "replace that file, or correct the pin"
                : "the mirror may be stale or the file replaced; try another with CURIG_INDEX or "
                  "CURIG_REDIST_URL"};
}

class Sink : public DownloadSink {
 public:
  Sink(Partial& partial, Meter& meter, const Location& from, std::optional<uint64_t> locked_size,
       std::atomic<uint64_t>& received)
      : partial_(partial),
        meter_(meter),
        from_(from),
        locked_size_(locked_size),
        received_(received) {
    meter_.done = partial_.size();
  }

  [[nodiscard]] uint64_t size() const override { return partial_.size(); }
  [[nodiscard]] std::string validator() const override { return partial_.validator(); }

  void restart(const std::string& validator) override {
    partial_.restart(validator);
    meter_.done = 0;
  }

  void expect(uint64_t total) override {
    meter_.total = locked_size_.value_or(total);
    partial_.reserve(std::min(total, meter_.total.load()));
  }

  void write(std::string_view bytes) override {
    if (size() + bytes.size() > locked_size_.value_or(kMaxUnpackedBytes)) {
      partial_.discard();
      throw wrong_bytes(strf("{} bytes", locked_size_.value_or(kMaxUnpackedBytes)), "more", from_);
    }
    partial_.write(bytes);
    meter_.done = size();
    received_ += bytes.size();
  }

 private:
  Partial& partial_;
  Meter& meter_;
  const Location& from_;
  std::optional<uint64_t> locked_size_;
  std::atomic<uint64_t>& received_;
};

}  // namespace

Fetcher::Arrival Fetcher::receive(const Location& from,
                                  const std::function<fs::path()>& resumable_path,
                                  const std::string& expected, std::optional<uint64_t> locked_size,
                                  const std::string& title) {
  Budget::Share connection(connections_);
  connection.resize(from.through_pip ? 2 : 1, from.size.value_or(0));  // pip is a heavy process
  client().throw_if_cancelled();
  const auto meter = reporter_.meter(Meter::Work::download, title, from.size.value_or(0));
  Arrival arrival;
  if (from.through_pip || !resumable_path) arrival.scratch = store_.scratch();

  if (from.through_pip) {
    require_online_for_pip(from.file_name);
    arrival.path = pip_download(WheelName::parse(from.file_name).value(), arrival.scratch->path(),
                                reporter_, [&](uint64_t bytes) {
                                  client().throw_if_cancelled();
                                  meter->done = bytes;
                                });
    const File file = File::open(arrival.path, O_RDONLY);
    arrival.sha256 = hash_file<Sha256>(file);
    fetched_bytes_ += file.size();
  } else {
    Partial partial(resumable_path ? resumable_path() : arrival.scratch->path() / "partial");
    Sink sink(partial, *meter, from, locked_size, fetched_bytes_);
    const bool is_whole = partial.sha256() == expected;  // a run was killed at its very end
    const bool resumed = !is_whole && client().download(from.url, sink);
    if (resumed && !expected.empty() && partial.sha256() != expected) {
      sink.restart("");  // the kept start may be what is wrong
      client().download(from.url, sink);
    }
    arrival.path = partial.path();
    arrival.sha256 = partial.sha256();
    partial.finish();
  }
  if (!expected.empty() && arrival.sha256 != expected) {
    remove_tree(arrival.path);
    throw wrong_bytes("sha256 " + expected, "sha256 " + arrival.sha256, from);
  }
  const std::lock_guard guard(mutex_);
  fetched_.insert(arrival.sha256);
  return arrival;
}

bool Fetcher::has_fetched(const std::string& sha256) const {
  const std::lock_guard guard(mutex_);
  return fetched_.contains(sha256);
}

void Fetcher::download(const Location& from, Entry& entry, Entry::Writer& writer,
                       std::optional<uint64_t> locked_size, const std::string& title) {
  const Arrival arrival = receive(
      from, [&] { return writer.partial_path(from.file_name); }, entry.sha256(), locked_size,
      title);
  writer.publish(arrival.path, from.file_name);
}

std::string Fetcher::sha256_of(const WheelFile& wheel, const std::string& title) {
  if (!wheel.sha256.empty()) return wheel.sha256;
  const Location& from = wheel.location;
  if (from.url.is_file()) return hash_file<Sha256>(File::open(from.url.local_path(), O_RDONLY));
  if (auto known = store_.recall(from.url.str())) return *known;

  const Arrival arrival = receive(from, nullptr, "", std::nullopt, title);
  if (!from.through_pip) {
    reporter_.note(strf("The index gives no sha256 for {}; trusting this download.", title));
  }
  Entry entry = store_.open(arrival.sha256);
  Entry::Writer(entry).publish(arrival.path, from.file_name);
  store_.remember(from.url.str(), arrival.sha256);
  return arrival.sha256;
}

}  // namespace curig
