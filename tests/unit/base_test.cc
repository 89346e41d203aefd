#include <gtest/gtest.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/rel_path.h"
#include "base/url.h"

namespace curig {
namespace {

TEST(RelPath, RefusesWhatCouldLeaveItsFolder) {
  for (const char* bad : {"", "/a", "a/", "a//b", ".", "..", "a/../b", "a/./b", "a\\b", "a\nb"}) {
    EXPECT_FALSE(RelPath::parse(bad)) << bad;
  }
  for (const char* good : {"a", "a/b", "..a", "a../b", ".a/c d"}) {
    EXPECT_TRUE(RelPath::parse(good)) << good;
  }
}

TEST(RelPath, LinksClimbOnlyAsFarAsTheyMust) {
  EXPECT_EQ(relative_link("lib/a.so", "lib/a.so.1"), "a.so.1");
  EXPECT_EQ(relative_link("nvvm/lib64", "lib"), "../lib");
  EXPECT_EQ(relative_link("a/b/c", "a"), "..");
  EXPECT_EQ(relative_link("a/here", "a"), ".");
}

TEST(Glob, OneStarStaysInAFolderAndTwoDoNot) {
  EXPECT_TRUE(glob_matches("lib/libcudnn*.so.9", "lib/libcudnn.so.9"));
  EXPECT_FALSE(glob_matches("lib/libcudnn*.so.9", "lib/libcudnn.so.9.1"));
  EXPECT_FALSE(glob_matches("lib/*.so", "lib/stubs/libcuda.so"));
  EXPECT_TRUE(glob_matches("lib/**/*.so", "lib/stubs/libcuda.so"));
  EXPECT_TRUE(glob_matches("lib/**/*.so", "lib/libcuda.so"));
  EXPECT_TRUE(glob_matches("bin/[np]?[cx]*", "bin/ptxas"));
}

TEST(Url, ResolvesTheExamplesOfRfc3986) {
  const Url base = *Url::parse("http://a/b/c/d;p?q");
  const std::map<std::string, std::string> examples{{"g", "http://a/b/c/g"},
                                                    {"g/", "http://a/b/c/g/"},
                                                    {"/g", "http://a/g"},
                                                    {"//g", "http://g/"},
                                                    {"?y", "http://a/b/c/d;p?y"},
                                                    {"#s", "http://a/b/c/d;p?q"},
                                                    {"..", "http://a/b/"},
                                                    {"../../../g", "http://a/g"},
                                                    {"./g/.", "http://a/b/c/g/"},
                                                    {"g..", "http://a/b/c/g.."},
                                                    {"g?y/../x", "http://a/b/c/g?y/../x"}};
  for (const auto& [reference, expected] : examples) {
    EXPECT_EQ(base.resolve(reference)->request_target(), expected) << reference;
  }
}

TEST(Url, CredentialsBelongToOneSchemeHostAndPort) {
  const Url base = *Url::parse("https://me:p%40ss@Host/simple/");
  EXPECT_EQ(base.password(), "p@ss");
  EXPECT_EQ(base.str(), "https://host/simple/");
  for (const char* same : {"x", "/x", "https://host:443/x", "//HOST/x"}) {
    EXPECT_TRUE(base.resolve(same)->has_credentials()) << same;
  }
  for (const char* other : {"http://host/x", "https://host:444/x", "//host.evil/x"}) {
    EXPECT_FALSE(base.resolve(other)->has_credentials()) << other;
  }
}

TEST(Url, RefusesHostsThatAnotherParserCouldReadDifferently) {
  for (const char* bad : {"http://a\\b/", "http://a b/", "http://a:b/", "http://%61/", "http:/a",
                          "ftp://a/", "file://host/x", "http://a:99999/"}) {
    EXPECT_FALSE(Url::parse(bad)) << bad;
  }
  EXPECT_EQ(Url::parse("http://[::1]:8/a b")->str(), "http://[::1]:8/a%20b");
}

TEST(Url, APathIsNeverReadAsSyntax) {
  EXPECT_EQ(Url::from_path("/a #?%41").child("b#c").local_path(), "/a #?%41/b#c");
}

TEST(Text, NothingThatATerminalActsOnGetsThrough) {
  EXPECT_EQ(printable("a\x1b[2J\r\xc2\x9b\xff\n\xc3\xa9"),
            "a\\x1b[2J\\x0d\\xc2\\x9b\\xff\n\xc3\xa9");
  EXPECT_EQ(ticked("a\nhint: b"), "`a\\nhint: b`");
  EXPECT_EQ(redact_urls("see http://u:p@h/a@b?key=1 now"), "see http://h/a@b now");
}

TEST(Text, APasswordIsHiddenHoweverItIsTyped) {
  for (const char* password : {"S3CRET", "a/S3CRET", "a@S3CRET", "a?S3CRET", "a#S3CRET", "a S3CRET",
                               "a@b/S3CRET", "12/S3CRET", "a:S3CRET"}) {
    EXPECT_EQ(redact_urls(strf("at https://bob:{}@host.example/x", password)),
              "at https://host.example/x");
  }
  EXPECT_EQ(redact_urls("http://host.example:80/a@b"), "http://host.example:80/a@b");
}

TEST(Text, SizesRoundIntoTheNextUnit) {
  EXPECT_EQ(human_size(999), "999 B");
  EXPECT_EQ(human_size(423'133'236), "423 MB");
  EXPECT_EQ(human_size(999'900), "1.0 MB");
}

TEST(Child, IsKilledAtItsTimeLimit) {
  const Outcome outcome =
      run_child({.arguments = {"sleep", "600"}, .time_limit = std::chrono::milliseconds(1)});
  EXPECT_TRUE(outcome.timed_out);
}

TEST(Child, GivesItsStatusAndBothStreams) {
  const Outcome outcome = run_child(
      {.arguments = {"sh", "-c", "echo $X; echo b >&2; exit 3"}, .environment = {{"X", "a"}}});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.output, "a\nb\n");
}

TEST(ScratchDir, SweepsOnlyWhatNobodyHolds) {
  const ScratchDir parent(testing::TempDir());
  const ScratchDir held(parent.path());
  const fs::path abandoned = parent.path() / ".curig-tmp-0123456789abcdef";
  const fs::path users = parent.path() / ".curig-tmp-notes";
  make_folders(users);
  make_folders(abandoned / "inside");
  ScratchDir::sweep(parent.path());
  EXPECT_TRUE(is_folder(held.path()));
  EXPECT_FALSE(is_folder(abandoned));
  EXPECT_TRUE(is_folder(users));
}

TEST(WorkPool, RunsTheHeaviestFirstAndStopsAtAFailure) {
  std::string order;
  const auto job = [&](uint64_t weight) {
    return WorkPool::Job{weight, [&, weight] {
                           order += std::to_string(weight);
                           if (weight == 2) throw Error(ErrorKind::io, "failed");
                         }};
  };
  EXPECT_THROW(WorkPool(1).run({job(1), job(4), job(2), job(3)}), Error);
  EXPECT_EQ(order, "432");
}

TEST(Budget, IsNeverOverdrawn) {
  Budget budget(10);
  std::atomic<size_t> in_use = 0;
  parallel_for(200, 8, [&](size_t i) {
    Budget::Share share(budget);
    share.resize(1, i);
    share.resize(i % 10 + 1, i);
    EXPECT_LE(in_use += i % 10 + 1, 10U);
    std::this_thread::yield();
    in_use -= i % 10 + 1;
  });
}

}  // namespace
}  // namespace curig
