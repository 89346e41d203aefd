#include <gtest/gtest.h>

#include "base/format.h"
#include "formats/python/imports.h"
#include "formats/python/requirement.h"
#include "formats/python/wheel_name.h"

namespace curig {
namespace {

Version version(std::string_view text) { return Version::parse(text).value(); }

TEST(Version, SortsAsPep440Does) {
  const auto ascending = words(
      "1.0.dev1 1.0a1.dev1 1.0a1 1.0a2 1.0b1 1.0b1.post1 1.0rc1 1.0 1.0+abc 1.0+5 1.0+10 "
      "1.0.post1.dev1 1.0.post1 1.0.0.0.1 1.9 1.10 24.03 1!0.1");
  for (size_t i = 0; i < ascending.size(); ++i) {
    for (size_t j = 0; j < ascending.size(); ++j) {
      EXPECT_EQ(version(ascending[i]) < version(ascending[j]), i < j)
          << ascending[i] << " " << ascending[j];
    }
  }
}

TEST(Version, SpellingsAreEqualButKept) {
  EXPECT_TRUE(version("13.0.3.0") == version("v13.0.3"));
  EXPECT_TRUE(version("1.0-RC.1") == version("1c1"));
  EXPECT_TRUE(version("1.0-2") == version("1.0.post2"));
  EXPECT_EQ(version("24.03").str(), "24.03");
  for (const char* bad : {"", "x", "1.", "1..2", "1.0+", "1.0 beta", "99999999999999999999"}) {
    EXPECT_FALSE(Version::parse(bad)) << bad;
  }
}

TEST(Specifier, AdmitsAndRefuses) {
  struct Case {
    const char* specifier;
    const char* admitted;
    const char* refused;
  };
  for (const Case& each : std::initializer_list<Case>{
           {"*", "0.1 9.19.0.56", "9.0rc1"},
           {"9.1", "9.1 9.1.0.70 9.1.post1", "9.19 9 9.1.1rc1"},
           {"==9.1", "9.1.0 9.1+local", "9.1.1 9.1.post1"},
           {"==13.1.0.3.*", "13.1.0.3 13.1.0.3.1", "13.1.0.30"},
           {">=9.8, <10", "9.8 9.28.1.4", "9.7.9 10.0"},
           {"~=2.2.1", "2.2.1 2.2.9", "2.3 2.2.0"},
           {"!=9.10.*,>9", "9.9 9.11", "9.10.2 9.0 9.0.post1"},
           {">=2rc1,<3", "2rc2 2.5", "3rc1 2b1"},
       }) {
    const Specifier specifier = Specifier::parse(each.specifier).value();
    for (const auto text : words(each.admitted))
      EXPECT_TRUE(specifier.matches(version(text))) << each.specifier << " " << text;
    for (const auto text : words(each.refused))
      EXPECT_FALSE(specifier.matches(version(text))) << each.specifier << " " << text;
  }
  for (const char* bad : {"", "=9", "^9", ">=9.*", "~=9", "9,10", ">=9,"}) {
    EXPECT_FALSE(Specifier::parse(bad)) << bad;
  }
}

TEST(Marker, AndBindsTighterThanOr) {
  const std::string marker =
      "(sys_platform == 'linux' and platform_machine == 'x86_64' or sys_platform == 'win32' and "
      "platform_machine == 'AMD64') and extra == \"Open_CL\"";
  EXPECT_EQ(evaluate_marker(marker, linux_marker_values("x86_64", "open-cl")), true);
  EXPECT_EQ(evaluate_marker(marker, linux_marker_values("aarch64", "open-cl")), false);
  EXPECT_EQ(evaluate_marker(marker, linux_marker_values("x86_64", "all")), false);
  EXPECT_EQ(evaluate_marker("'arch' not in platform_machine", linux_marker_values("aarch64", "")),
            false);
}

TEST(Marker, AMalformedOneHasNoValue) {
  for (const std::string& bad :
       Strings{"extra ==", "(extra == 'a'", "extra == 'a", "extra 'a'", std::string(100000, '(')}) {
    EXPECT_FALSE(evaluate_marker(bad, {}).has_value());
  }
}

TEST(Requirement, IsReadFromFoldedMetadata) {
  const Strings values = metadata_values(
      "Name: x\r\nrequires-dist: NVIDIA_cuBLAS[a] (>=1,<2) ;\r\n extra == "
      "'b'\r\n\r\nRequires-Dist: no",
      "Requires-Dist");
  ASSERT_EQ(values.size(), 1U);
  const Requirement requirement = Requirement::parse(values[0]).value();
  EXPECT_EQ(requirement.project, "nvidia-cublas");
  EXPECT_EQ(requirement.versions.str(), ">=1,<2");
  EXPECT_EQ(requirement.marker, "extra == 'b'");
}

TEST(WheelName, KnowsItsOldestGlibc) {
  const WheelName name =
      WheelName::parse("nvidia_x-1.2-3-py3-none-manylinux_2_27_x86_64.manylinux2014_x86_64.whl")
          .value();
  EXPECT_EQ(name.build, 3U);
  EXPECT_EQ(name.glibc_minor("x86_64"), 17U);
  EXPECT_FALSE(name.glibc_minor("aarch64"));
  EXPECT_FALSE(WheelName::parse("x-1-py3-none-musllinux_1_2_x86_64.whl")->glibc_minor("x86_64"));
  EXPECT_FALSE(WheelName::parse("../x-1-py3-none-any.whl"));
  EXPECT_FALSE(WheelName::parse("_x-1-py3-none-any.whl")) << "pip would read it as an option";
}

TEST(Imports, AreFoundWithTheGuardThatTheyAreUnder) {
  const std::string source = R"(import a, b.c as d; import e
"""
import in_a_string
"""
from ..f import (g,  # import in_a_comment
    h as i)
try:
    import j
    def k():
        import l
except ImportError: import m
if TYPE_CHECKING:
    import never
x = ['it\'s',
  "import nothing"]
class N:
    from . import o
)";
  for (const std::string& text : {source, "\xef\xbb\xbf" + replace_all(source, "\n", "\r\n")}) {
    Strings found;
    for (const auto& [level, module, names, guard] : scan_imports(text))
      found.push_back(strf("{}{}[{}]{}", std::string(level, '.'), module, join(names, " "),
                           static_cast<int>(guard)));
    EXPECT_EQ(join(found, " "), "a[]0 b.c[]0 e[]0 ..f[g h]0 j[]1 l[]3 m[]2 .[o]0");
  }
}

TEST(Imports, AreSureUnderAHandlerThatRaisesAndInAFunctionThatTheModuleCalls) {
  Strings found;
  for (const ImportStatement& statement : scan_imports(R"(
try:
    import a
    if x:
        import b
except ImportError as error:
    raise RuntimeError("no a") from error
try:
    import c
except ImportError:
    if x:
        raise
def called():
    import d
    if x:
        return
    import e
def maybe():
    import f
def never():
    import g
    called()
value = called()
if x:
    maybe()
other.never()
)"))
    found.push_back(strf("{}{}", statement.module, static_cast<int>(statement.guard)));
  EXPECT_EQ(join(found, " "), "a0 b2 c1 d0 e2 f2 g3");
}

}  // namespace
}  // namespace curig
