#include "fetch/materialize.h"

#include <algorithm>

namespace curig {
namespace {

struct Job {
  const Want& want;
  Present& present;
  uint64_t size = 0;
};

template <typename Work>
void on_behalf_of(const Want& want, Work work) {
  try {
    work();
  } catch (const Error& error) {
    throw error.during(strf("cannot sync {}", want.artifact.title()));
  }
}

uint64_t estimate_size(const Job& job, Fetcher& fetcher) {
  const Artifact& artifact = job.want.artifact;
  if (const auto stored = file_status(job.present.entry.archive_path())) return stored->st_size;
  if (artifact.size) return *artifact.size;
  // With a record, it is likely that nothing needs to be fetched.
  if (is_regular(job.present.entry.folder() / "record")) return 0;
  const auto copies = fetcher.in_folders(artifact.file_name());
  const Location from = copies.empty() ? fetcher.locate(artifact, job.want.address) : copies[0];
  if (from.size || from.through_pip) return from.size.value_or(0);
  return fetcher.client().size_of(from.url).value_or(0);
}

void fetch_archive(const Job& job, Entry::Writer& writer, Fetcher& fetcher) {
  const Artifact& artifact = job.want.artifact;
  const auto download = [&](Location from) {
    if (job.size > 0) from.size = job.size;
    fetcher.download(from, job.present.entry, writer, artifact.size, artifact.title());
  };
  std::optional<Error> bad_copy;
  for (const Location& copy : fetcher.in_folders(artifact.file_name())) {
    try {
      return download(copy);
    } catch (const Error& error) {
      if (error.kind() != Kind::integrity) throw;
      fetcher.reporter().warn(strf("{} does not match its pin; passing it over", copy.describe()));
      bad_copy = error;
    }
  }
  try {
    download(fetcher.locate(artifact, job.want.address));
  } catch (const Error& error) {
    if (bad_copy && error.kind() == Kind::network) throw Error(*bad_copy);
    throw;
  }
}

void make_present(const Job& job, Fetcher& fetcher, Budget::Share& turn, Unpackers& unpackers) {
  const Artifact& artifact = job.want.artifact;
  Entry::Writer writer(job.present.entry, [&] {
    turn.resize(0);
    fetcher.reporter().note(strf("Waiting for another sync to finish {}", artifact.title()));
  });
  if (writer.has(job.want.selection)) return;  // perhaps another process has just done it
  job.present.is_new = !is_regular(job.present.entry.folder() / "record");
  if (!writer.has_archive()) fetch_archive(job, writer, fetcher);
  turn.resize(0);
  const auto meter = fetcher.reporter().meter(Meter::Work::unpack, artifact.title(), 0);
  writer.unpack(format_of(artifact.file_name()).value(), job.want.selection, unpackers, *meter);
}

}  // namespace

std::vector<Present> materialize(const std::vector<Want>& wants, Fetcher& fetcher) {
  std::vector<Present> result;
  result.reserve(wants.size());
  std::vector<Job> jobs;
  for (const Want& want : wants) {
    on_behalf_of(want, [&] {
      Present& present = result.emplace_back(Present{fetcher.store().open(want.artifact.sha256)});
      if (!present.entry.is_ready(want.selection)) jobs.push_back({want, present});
    });
  }
  if (jobs.empty()) return result;

  parallel_for(jobs.size(), Fetcher::kConnections, [&](size_t i) {
    on_behalf_of(jobs[i].want, [&] { jobs[i].size = estimate_size(jobs[i], fetcher); });
  });
  std::vector<const Job*> order;
  order.reserve(jobs.size());
  for (const Job& job : jobs) order.push_back(&job);
  std::stable_sort(order.begin(), order.end(),
                   [](const Job* a, const Job* b) { return a->size > b->size; });

  Unpackers unpackers;
  std::atomic<bool> failed = false;
  // More threads than connections: a thread whose archive is unpacking holds none. A thread takes
  // its job only once it has a turn, so the order does not depend on which is scheduled first.
  Budget turns(Fetcher::kConnections);
  std::atomic<size_t> next = 0;
  parallel_for(order.size(), 2 * Fetcher::kConnections, [&](size_t /*index*/) {
    Budget::Share turn(turns);
    turn.resize(1);
    const Job& job = *order[next++];
    try {
      on_behalf_of(job.want, [&] { make_present(job, fetcher, turn, unpackers); });
    } catch (...) {
      // Only the first failure is a cause. Those after it come from the cancellation.
      if (failed.exchange(true)) return;
      fetcher.client().cancel();
      throw;
    }
  });
  return result;
}

}  // namespace curig
