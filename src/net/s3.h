// An S3 bucket, by AWS's standard variables, and Signature Version 4.
#pragma once

#include <ctime>

#include "base/text.h"
#include "base/url.h"

namespace curig {

struct S3Bucket {
  Url folder;  // what object names follow
  std::string region;
  std::string key_id;  // empty for a public bucket
  std::string secret;
  std::string session_token;

  // `text` is s3://bucket/prefix. Throws a usage error.
  static S3Bucket from_setting(std::string_view text);

  // `body_sha256` is empty for a request without a body. No header goes to another place than
  // `folder`, whatever a redirect says.
  [[nodiscard]] Strings headers(std::string_view method, const Url& url,
                                std::string_view body_sha256, time_t now) const;
};

}  // namespace curig
