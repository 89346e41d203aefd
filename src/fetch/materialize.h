// Makes artifacts present in the store, unpacked.
//
// What is ready costs one stat for each file. The rest is sized, and started largest first, each on
// its own thread: lock the entry, download and hash, then hand its members to the shared pool. So
// one archive unpacks while others download.
#pragma once

#include "fetch/fetcher.h"

namespace curig {

struct Want {
  Artifact artifact;
  std::optional<Url> address;  // where it was said to be, if not in the index
  Selection selection;
  bool needs_archive = false;  // the file itself too, and not only what is unpacked from it
};

struct Present {
  Entry entry;
  bool is_new = false;  // unpacked for the first time
};

void fetch_archive_only(const Want& want, Fetcher& fetcher);

// In the order of `wants`.
std::vector<Present> materialize(const std::vector<Want>& wants, Fetcher& fetcher);

}  // namespace curig
