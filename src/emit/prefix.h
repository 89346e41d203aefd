// Makes a folder hold exactly a layout.
//
// The new prefix is built beside the old one, and the two are exchanged in one rename, so a kill
// leaves one or the other, and a running program keeps the files that it has mapped. Where a folder
// cannot be renamed (a mount point, NFS, an image's lower layer), the new one is built inside it
// and moved up entry by entry; a kill then leaves a prefix that the next sync knows to be
// unfinished.
#pragma once

#include "emit/prefix_manifest.h"

namespace curig {

// Throws a usage error unless the folder is absent, empty or holds curig's manifest.
void require_ours(const fs::path& prefix, std::string_view verb = "sync",
                  const std::string& hint = "choose an empty or new folder with --target");

// True if the folder holds what its manifest lists, unchanged, and nothing else.
bool is_whole(const fs::path& prefix, PrefixManifest& manifest, const std::string& boot);

// What is there that the manifest does not list.
Strings strays_in(const fs::path& prefix, const Layout& layout);

// Removes what killed runs have left in and beside it, which can be a whole old prefix.
void sweep_around(const fs::path& prefix);

// If the manifest's boot is kFlushed, the files are flushed. Returns how many were copied.
size_t write_prefix(const fs::path& prefix, const PrefixManifest& manifest);

}  // namespace curig
