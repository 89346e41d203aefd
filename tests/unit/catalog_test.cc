#include <gtest/gtest.h>

#include <fstream>

#include "base/file.h"
#include "catalog/builds.h"
#include "catalog/components.h"
#include "catalog/fit.h"
#include "inspect/report/doctor.h"
#include "memory_machine.h"

namespace curig::test {
namespace {

TEST(Catalog, KnowsTheLibrariesOfEachPackage) {
  for (const auto& [file, package] : {std::pair("libcublasLt.so.12", "cublas"),
                                      {"libcublasmp.so.0", "cublasmp"},
                                      {"libcusolverMp.so.0", "cusolvermp"},
                                      {"libcusolverMg.so.11", "cusolver"},
                                      {"libnvjpeg2k.so.0", "nvjpeg2k"},
                                      {"libcal.so.0", "cal"},
                                      {"libnvperf_host.so", "cupti"},
                                      {"libcalendar.so.0", ""},
                                      {"libc.so.6", ""}}) {
    EXPECT_EQ(LibraryName::parse(file).value_or(LibraryName()).package, package) << file;
  }
}

TEST(Catalog, ListsEachLibraryPackageBeforeThoseThatItNeeds) {
  const Strings order = library_packages();
  for (auto at = order.begin(); at != order.end(); ++at) {
    for (const ComponentNeed& need : record_of(*at).needs) {
      for (const std::string_view needed : words(need.packages))
        EXPECT_NE(std::find(at, order.end(), needed), order.end()) << *at << " " << needed;
    }
  }
}

TEST(Catalog, SaysWhichDriverDrivesWhichGpu) {
  for (const auto& [driver, gpu, code] : {std::tuple("535.104.05", 90, ""),
                                          {"535.104.05", 120, "driver-too-old"},
                                          {"580.65.06", 70, ""},
                                          {"590.44.01", 70, "gpu-arch-unsupported"}}) {
    const auto misfit = judge_driver(Version::parse(driver).value(), gpu);
    EXPECT_EQ(misfit ? name_of(misfit->code) : "", code) << driver << " " << gpu;
  }
}

TEST(Catalog, ALockOfEachBuildIsSoundOnAMachineThatSuitsIt) {
  for (const Build& build : all_builds()) {
    const std::string version =
        strf("{}{}{}", build.version, build.label.empty() ? "" : "+", build.label);
    const std::vector<LockedRelease> lock{
        {build.project(), Version::parse(version).value()},
        {record_of("cudart").wheel_project(build.major()), Version::parse(build.cuda).value()}};
    const Subject subject{
        .kind = Subject::Kind::lock,
        .path = "/uv.lock",
        .machine = static_cast<uint16_t>(build.cpu == "aarch64" ? EM_AARCH64 : EM_X86_64),
        .releases = lock};
    const Report report = report_on(
        gather({*test::MemoryMachine().survey(), subject, {Version::parse("595.45"), {{"", 90}}}}));
    EXPECT_TRUE(report.findings.empty())
        << build.project() << version << report.findings[0].message;
    EXPECT_EQ(report.doubt, "") << build.project() << version;
  }
}

// Replaces the rows of the table that follows `heading`.
void set_rows(std::string& page, std::string_view heading, const std::string& rows) {
  const size_t start = page.find('\n', page.find("|---", page.find(heading))) + 1;
  page.replace(start, std::min(page.find("\n## ", start), page.size()) - start, rows);
}

TEST(Catalog, TheTroubleshootingPageIsMadeFromIt) {
  const std::string path = CURIG_SOURCE "/docs/troubleshooting.md";
  const std::string written = read_file(path).value();
  std::string messages;
  for (const KnownMessage& row : known_messages()) {
    for (const std::string_view code : words(row.codes)) EXPECT_TRUE(holds(code_names(), code));
    messages += strf("| {} | `{}` |\n", row.messages, join(words(row.codes), "`, `"));
  }
  std::string codes;
  for (size_t at = 0; at < code_names().size(); ++at) {
    const auto code = static_cast<Code>(at);
    codes += strf("| `{}` | {} | {} | {} |\n", name_of(code), record_of(code).cause,
                  record_of(code).usual_fix, record_of(code).less_than_an_error);
  }
  std::string page = written;
  set_rows(page, "## By the message", messages);
  set_rows(page, "## By the code", codes);
  if (env_value("CURIG_UPDATE_GOLDEN")) std::ofstream(path) << page;
  EXPECT_TRUE(page == written) << "run the tests with CURIG_UPDATE_GOLDEN=1";
}

}  // namespace
}  // namespace curig::test
