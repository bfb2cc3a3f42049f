#include "reference-sandbox/artifacts/inspect/examination.h"

#include <archive.h>
#include <archive_entry.h>
#include <gtest/gtest.h>

#include <random>

#include "common/text.h"

namespace artifacts {
namespace {

using namespace std::string_literals;

std::string concerns(const std::string& name, std::string_view bytes, const Bounds& bounds = {}) {
  std::vector<std::string> names;
  for (const Finding& finding : Examination(bounds).run(name, bytes).findings) {
    names.emplace_back(common::name_of(finding.concern));
  }
  return common::join(names, " ");
}

void expect_each(const std::string& name, const std::string& expected,
                 const std::vector<std::string>& contents) {
  for (const std::string& bytes : contents) {
    EXPECT_EQ(concerns(name, bytes), expected) << common::printable(bytes);
  }
}

std::string made_up_token() { return "ghp_" + "k3Jd8sPq1Zx7Lm4Nb9Vc2Rt6Yw0Hg5Fe8Aa1"s; }

struct PackedEntry {
  std::string name;
  std::string contents;
  std::string link;
};

std::string packed(const char* extension, const std::vector<PackedEntry>& entries) {
  std::string bytes(common::kMiB, '\0');
  size_t size = 0;
  const std::unique_ptr<archive, int (*)(archive*)> out(archive_write_new(), archive_write_free);
  archive_write_set_format_filter_by_ext(out.get(), extension);
  archive_write_open_memory(out.get(), bytes.data(), bytes.size(), &size);
  for (const PackedEntry& each : entries) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), each.name.c_str());
    archive_entry_set_mode(entry.get(), (each.link.empty() ? AE_IFREG : AE_IFLNK) | 0644);
    archive_entry_set_symlink(entry.get(), each.link.empty() ? nullptr : each.link.c_str());
    archive_entry_set_size(entry.get(), std::ssize(each.contents));
    archive_write_header(out.get(), entry.get());
    archive_write_data(out.get(), each.contents.data(), each.contents.size());
  }
  archive_write_close(out.get());
  bytes.resize(size);
  return bytes;
}

std::string pdf_with(const std::string& objects) {
  return "%PDF-1.7\n" + objects + "\ntrailer << /Root 1 0 R >>\n%%EOF\n";
}

std::string office_with(const std::string& name, const std::string& part) {
  return packed(".zip", {{"[Content_Types].xml", "<Types/>"}, {name, part}});
}

TEST(Examination, SeesScriptsHoweverAPageSpellsThem) {
  expect_each("a.html", "web-script",
              {"<SCRIPT/x>", "<svg:script>", "<p/onclick=f()>", "<p a='>'onclick=f()>",
               "<p onclick\n=\n'f()'>", "<a href=' \x0bjava\tscript:f()'>",
               "<a href='&#x6A&#0000097;vascript&colon;f()'>", "<iframe srcdoc='x'>",
               "<a href='data:text/html,x'>", "<!--><script>-->", "<object>",
               "<noscript><p title='</noscript><img onerror=f()>'>",
               "<animate values='a;javascript:f()'>", "\xff\xfe<\0s\0c\0r\0i\0p\0t\0>\0"s});
  EXPECT_EQ(concerns("a.svg", "<!DOCTYPE s [<!ENTITY e '&#60;script'>]><svg/>"), "web-script");
  EXPECT_EQ(concerns("a.xml", "<x:script xmlns:x='http://www.w3.org/1999/xhtm&#108;'/>"),
            "web-script");
  EXPECT_EQ(concerns("a.html", "<scr\x1b(Bipt>"), "malformed");
}

TEST(Examination, SeesWhatAPageLoads) {
  expect_each("a.html", "remote-load",
              {"<img src=//a.invalid>", R"(<img src='\\a.invalid'>)", "<base href=https:a.invalid>",
               "<img srcset='a.png 1x, https://a.invalid 2x'>", "<meta http-equiv=Refresh>",
               "<p style='background:URL(&quot;http://a.invalid&quot;)'>",
               "<style>@\\69mport 'a.css'</style>", "<style>p{fill:u<!-- -->rl(//a.invalid)}"});
}

TEST(Examination, LeavesPlainPagesAndSourceCodeAlone) {
  expect_each("a.md", "", {"", "<", "]", "!["});
  expect_each("a.html", "",
              {"<a href='https://a.invalid' title='javascript: a guide'>on=1</a>",
               "<img src=a.png><img src='data:image/png;base64,AA'>", "&lt;script&gt; a < b",
               "<style>p{background:url(a.png)}</style><details open>"});
  EXPECT_EQ(concerns("pom.xml", "<project><script online='true'/></project>"), "");
  EXPECT_EQ(concerns("page.py", "print('<script>', '%PDF-')"), "");
  EXPECT_EQ(concerns("lib.rs", "#![no_std]\n"), "");
  EXPECT_EQ(concerns("empty.png", ""), "");
}

TEST(Examination, SeesRemoteImagesInMarkdownButNotInItsCode) {
  expect_each("a.md", "remote-load",
              {"![](//a.invalid)", "![a](\n<HTTPS\\://a.invalid>)", "![a [b]](http://a.invalid)",
               "![a]\n\n[a]: http://a.invalid", "<img src=http://a.invalid>",
               "<div>\n```\n<img src=//a.invalid>\n```", "```\n ```\n![](//a.invalid)\n```",
               "- a\n  ```\n![](//a.invalid)\n```"});
  expect_each("a.md", "web-script", {"[a](javascript:f())", "<javascript:f()>"});
  expect_each("a.md", "",
              {"![a](b.png) [c](https://a.invalid) <https://a.invalid/online>",
               "Use:\r\n```html\r\n<script src=//a.invalid>\r\n```\r\n"});
}

TEST(Examination, TellsFormulasFromNumbers) {
  expect_each("a.csv", "formula",
              {"=1+1", "a,\"=A1\"", "a;@SUM(A1)", "a\t+F(1)", "\xef\xbb\xbf=A1", "a\r-1+b|c!d",
               "sep=|\na|=A1", "a;\"b,=A1\""});
  expect_each("a.csv", "", {"-3.5,+2,-,=,@name", "\"a, =b\",c", "a=b,+44 20 7946"});
}

TEST(Examination, ComparesTheNameWithTheBytes) {
  EXPECT_EQ(concerns("a.PNG. ", "text"), "disguise");
  EXPECT_EQ(concerns("a.txt", "<html>"), "disguise");
  EXPECT_EQ(concerns("a.txt", packed(".zip", {{"a", "b"}})), "disguise");
  EXPECT_EQ(concerns("a.txt", "x" + pdf_with("1 0 obj <<>> endobj")), "disguise");
  EXPECT_EQ(concerns("a.bin", "\1\2\3"), "unknown-type");
  EXPECT_EQ(concerns("a", "#!sh"), "script");
  EXPECT_EQ(concerns("a.BAT", "rem"), "script");
  EXPECT_EQ(concerns("a.exe", "text"), "executable");
}

TEST(Examination, ReadsEveryObjectOfAPdfFile) {
  const std::string packed_action = common::to_hex("2 0 <</JS(x)>>");
  const std::string link = "2 0 obj <</Rect[0 0 1 1]/A<</S/URI/URI(https://a.invalid)>>>> endobj\n";
  expect_each("a.pdf", "pdf-action",
              {pdf_with("1 0 obj<</S/L#61unch>>"), pdf_with("% 1 0 obj <</JS(x)>>"),
               pdf_with("1 0 obj <</Length 20>> stream\n2 0 obj <</JS(x)>>\nendstream"),
               pdf_with("1 0 obj <</First 4/Filter[/AHx]>> stream\n" + packed_action + ">"),
               pdf_with("1 0 obj <</OpenAction<</S/URI/URI(https://a.invalid)>>>>"),
               pdf_with("2 0 obj <</Rect[]/S/URI/URI(a)>> 1 0 obj <</OpenAction 2 0 R>>"),
               pdf_with("1 0 obj <</URI(\\152avascript:x)>>")});
  expect_each("a.pdf", "",
              {pdf_with(link + "1 0 obj <</OpenAction[3 0 R/Fit]/Title(/JS)/Author()>>"),
               pdf_with(link + "1 0 obj <</OpenAction 3 0 R>> 3 0 obj <</S/GoTo>>")});
  expect_each("a.pdf", "malformed",
              {"%PDF-1.7\n1 0 obj <<", pdf_with("1 0 obj <</First 4/Filter 9 0 R>> stream\nx"),
               pdf_with("1 0 obj <</Filter/Fl/Filter/AHx>> stream\nx")});
  EXPECT_EQ(concerns("a.pdf", pdf_with("trailer <</Encrypt 5 0 R>>")), "encrypted");
  EXPECT_EQ(concerns("a.pdf", pdf_with("1 0 obj <<>> stream\nBT [(gh)-9(" +
                                       made_up_token().substr(2) + ")] TJ ET\nendstream")),
            "secret");
}

TEST(Examination, JoinsTheRunsOfAnOfficeDocument) {
  const auto of = [](const std::string& part) {
    return concerns("a.docx", office_with("x", part));
  };
  EXPECT_EQ(of("<p><t>gh</t><t>" + made_up_token().substr(2) + "</t></p>"), "secret");
  EXPECT_EQ(of("<p><w:instrText>DD</w:instrText><w:instrText>EAUTO x</w:instrText></p>"), "macro");
  EXPECT_EQ(of("<Relationship Type='a/vba&#80;roject' Target='b'/>"), "macro");
  EXPECT_EQ(of("<Relationship Type='a/image' Target='b' TargetMode='External'/>"), "remote-load");
  EXPECT_EQ(of("<Relationship Type='a/hyperlink' Target='https://a' TargetMode='External'/>"), "");
  EXPECT_EQ(of("<w:ins w:author='A'/>"), "author");
  EXPECT_EQ(of("<p>"), "malformed");
}

TEST(Examination, FollowsNamesAndLinksOfAnArchive) {
  const auto of = [](const std::vector<PackedEntry>& entries) {
    return concerns("a.tar.gz", packed(".tar.gz", entries));
  };
  for (const char* name : {"../a", "a/../../b", "/a", "..\\a", "C:a"}) {
    EXPECT_EQ(of({{name}}), "traversal") << name;
  }
  EXPECT_EQ(of({{"./a..b/..c"}}), "");
  EXPECT_EQ(of({{"a/b", "", "../c"}}), "archive-link");
  EXPECT_EQ(of({{"a/b", "", "../../c"}}), "traversal");
  EXPECT_EQ(of({{"a/b", "", "c/../d"}}), "traversal");
  EXPECT_EQ(of({{"a", "", "b"}, {"A/c"}}), "archive-link traversal");
  EXPECT_EQ(of({{".git/hooks/pre-commit", "true"}}), "script");
}

TEST(Examination, KeepsToItsBoundsExactly) {
  const std::string inner = packed(".zip", {{"a", std::string(1000, 'a')}, {"b", "b"}});
  EXPECT_EQ(concerns("a.zip", inner, {1001, 2, 1}), "");
  EXPECT_EQ(concerns("a.zip", inner, {1000, 2, 1}), "expansion");
  EXPECT_EQ(concerns("a.zip", inner, {1001, 1, 1}), "entries");
  const std::string outer = packed(".tar.gz", {{"a.zip", inner}});
  EXPECT_EQ(concerns("a.tgz", outer, {.depth = 2}), "");
  EXPECT_EQ(concerns("a.tgz", outer, {.depth = 1}), "nesting");
}

TEST(Examination, RefusesArchivesThatUnpackersWouldSeeDifferently) {
  const std::string zip = packed(".zip", {{"aa.txt", "text"}});
  std::string renamed = zip;
  renamed.replace(renamed.rfind("aa.txt"), 6, "../a.b");
  expect_each("a.zip", "malformed", {renamed, zip + zip, zip.substr(0, zip.size() - 1)});
  for (const char* extension : {".tar.gz", ".tar.bz2", ".tar.xz"}) {
    std::string whole = packed(extension, {{"a", std::string(100'000, 'a')}});
    expect_each("a"s + extension, "malformed",
                {whole + "more", whole.substr(0, 20), whole.substr(0, 60)});
  }
  EXPECT_EQ(concerns("a.tar", packed(".tar", {{"a", "b"}}) + packed(".tar", {{"../a", "b"}})),
            "traversal");
  EXPECT_EQ(concerns("a.zip", packed(".zip", {{"a"}, {"__MACOSX/._a", "#!/bin/sh"}})), "script");
}

TEST(Examination, NeverQuotesASecret) {
  const Report report = Examination({}).run("a.zip", packed(".zip", {{made_up_token() + ".sh"}}));
  EXPECT_EQ(report.findings.size(), 2);
  EXPECT_EQ(to_json(report).find(made_up_token()), std::string::npos);
}

TEST(Examination, GivesAValidReportOnDamagedFiles) {
  std::mt19937 random(5);
  for (const auto& [name, whole] : std::vector<std::pair<std::string, std::string>>{
           {"a.docx", office_with("a.rels", "<Relationship Type='a' Target='b'/>")},
           {"a.pdf", pdf_with("1 0 obj <</First 4/Filter[/A85]/A(\\1(b))>> stream\n1*Ak~>")},
           {"a.md", "![a [b]](c)\n```\n<a href='&#x41;' style=\\41>\n```\n[a]: b"},
           {"a.tif", "II*\0\x08\0\0\0\1\0\x25\x88\4\0\1\0\0\0\x08\0\0\0\0\0\0\0"s}}) {
    for (int round = 0; round < 60; ++round) {
      std::string bytes = whole.substr(0, whole.size() - random() % 2 * (random() % 20));
      bytes[random() % bytes.size()] = static_cast<char>(random());
      EXPECT_TRUE(parse_report(to_json(Examination({}).run(name, bytes)))) << common::to_hex(bytes);
    }
  }
}

}  // namespace
}  // namespace artifacts
