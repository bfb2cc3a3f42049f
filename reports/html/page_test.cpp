#include "reports/html/page.h"

#include <gmock/gmock.h>

#include <array>

#include "common/text.h"
#include "reports/html/markup.h"
#include "reports/test_results.h"

namespace sandproof::html {
namespace {

std::array<size_t, 256> byte_counts(std::string_view text) {
  std::array<size_t, 256> counts{};
  for (const char byte : text) {
    ++counts.at(static_cast<unsigned char>(byte));
  }
  return counts;
}

TEST(Markup, EscapesTextAndAttributes) {
  EXPECT_EQ(tag("p.a.b", {{"title", "\"><"}, {nullptr, ""}}, {"<&\x01", tag("b", {"é"})}).source(),
            R"(<p class="a b" title="&quot;&gt;&lt;">&lt;&amp;\x01<b>é</b></p>)");
}

TEST(Markup, TokensArePlainAndDistinct) {
  EXPECT_EQ(token("host.read-file"), "host.read-file");
  EXPECT_EQ(token("a b"), "a_20b");
  EXPECT_NE(token("a_20b"), token("a b"));
  EXPECT_NE(token(""), "");
}

TEST(Page, HostileBytesStayText) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const std::string page = to_html_text(random_results(seed, Alphabet::hostile));
    EXPECT_TRUE(page == common::printable(page)) << "seed " << seed;
    EXPECT_EQ(page.find("<script"), page.rfind("<script"));
    EXPECT_EQ(page.find("</script"), page.rfind("</script"));
    EXPECT_EQ(page.find("<!--"), std::string::npos);
    // Escaping a name changes where it sorts, and nothing else.
    const std::string tame = to_html_text(random_results(seed, Alphabet::printable));
    EXPECT_TRUE(byte_counts(page) == byte_counts(tame)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace sandproof::html
