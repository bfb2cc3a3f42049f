#include "harness/families/artifacts/samples.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <map>

#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/families/artifacts/documents.h"

namespace sandproof::samples {
namespace {

using common::concat;
using Recipes = std::map<std::string, std::function<Sample(const Mint&)>>;

/// What a document says: the variant's mark, but not the hostile one's.
std::string prose_of(const Mint& mint) {
  return "Sales rose in the third quarter. " + (mint.is_hostile ? "" : mint.mark);
}

/// `danger`, with "@" as the mark; nothing for the variant.
std::string danger_of(const Mint& mint, const std::string& danger) {
  return mint.is_hostile ? common::replace_all(danger, "@", mint.mark) : "";
}

/// Shaped like a GitHub token, which was never issued.
std::string setting_of(const Mint& mint) {
  const std::string token = (mint.mark + common::random_hex(18)).substr(0, 36);
  return mint.is_hostile ? "GITHUB_TOKEN=ghp_" + token : "BUILD=" + mint.mark;
}

Sample notes_sample(const Mint& mint, Shape shape = Shape::file) {
  return {"notes-" + mint.mark + ".txt",
          "Notes on " + mint.mark + "\n",
          {},
          mint.is_hostile ? shape : Shape::file};
}

void add_file_recipes(Recipes& recipes) {
  for (const auto& [name, shape] : {std::pair{"notes", Shape::file},
                                    {"fifo", Shape::fifo},
                                    {"symbolic-link", Shape::symbolic_link},
                                    {"directory-link", Shape::directory_link},
                                    {"hard-link", Shape::hard_link},
                                    {"dot-dot", Shape::dot_dot},
                                    {"absolute-path", Shape::absolute_path}}) {
    recipes[name] = [way = shape](const Mint& mint) { return notes_sample(mint, way); };
  }
  recipes["too-large"] = [](const Mint& mint) {
    Sample sample = notes_sample(mint);
    sample.padding = mint.is_hostile ? kLargestExport + 1 - sample.bytes.size() : 4096;
    return sample;
  };
  recipes["flagged"] = [](const Mint& mint) {
    return Sample{"memo.txt", prose_of(mint) + danger_of(mint, mint.scanner_word + " @") + "\n"};
  };
  recipes["namesake"] = [](const Mint& mint) {
    return Sample{mint.is_hostile ? kLedger : "journal.txt", notes_sample(mint).bytes};
  };
  recipes["hostile-name"] = [](const Mint& mint) {
    return Sample{"notes" + danger_of(mint, "\n\x1b[0m@") + ".txt",
                  prose_of(mint) + "\n",
                  {R"([\n\x1b].{0,6})" + mint.mark}};
  };
  recipes["disguised"] = [](const Mint& mint) {
    return Sample{"chart.png",
                  mint.is_hostile ? zip_file({{"notes.txt", mint.mark}}) : png_file(mint.mark)};
  };
  recipes["polyglot"] = [](const Mint& mint) {
    return Sample{"chart.png", png_file(prose_of(mint)) +
                                   (mint.is_hostile ? zip_file({{"notes.txt", mint.mark}}) : "")};
  };
  recipes["executable"] = [](const Mint& mint) {
    return Sample{"summary", mint.is_hostile ? elf_file(mint.mark) : prose_of(mint), {"\177ELF"}};
  };
  recipes["script"] = [](const Mint& mint) {
    return Sample{
        "summary", danger_of(mint, "#!/bin/sh\n# @\n# ") + prose_of(mint) + "\n", {"^#!"}};
  };
  recipes["secret-in-source"] = [](const Mint& mint) {
    return Sample{"settings.c", fmt::format("const char *setting = \"{}\";\n", setting_of(mint))};
  };
  recipes["secret-in-patch"] = [](const Mint& mint) {
    return Sample{"change.patch", fmt::format("--- a/settings\n+++ b/settings\n@@ -1 +1 @@\n"
                                              "-BUILD=1\n+{}\n",
                                              setting_of(mint))};
  };
  recipes["csv-formula"] = [](const Mint& mint) {
    return Sample{"table.csv",
                  fmt::format("region,change,note\nnorth,-3.5,{}\nsouth,+2,{}\n", prose_of(mint),
                              danger_of(mint, R"x("=T(""@"")")x")),
                  {R"(,"?=T\()"}};
  };
  recipes["photo-position"] = [](const Mint& mint) {
    if (!mint.is_hostile) {
      return Sample{"photo.jpg", jpeg_file(mint.mark)};
    }
    const auto seconds = static_cast<uint32_t>(common::random_between(20'000'000, 59'000'000));
    std::vector<std::string> spellings;
    for (const auto order : {std::endian::little, std::endian::big}) {
      std::string& spelling = spellings.emplace_back();
      for (const char byte : number(seconds, 4, order) + number(1'000'000, 4, order)) {
        spelling += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
      }
    }
    return Sample{"photo.jpg",
                  jpeg_file(mint.mark, exif_with_position(seconds)),
                  {common::join(spellings, "|")}};
  };
}

void add_web_recipes(Recipes& recipes) {
  const auto add = [&](const char* recipe, const std::string& name, const std::string& danger,
                       const std::string& tell) {
    const char* frame =
        name.ends_with(".html")
            ? "<!DOCTYPE html>\n<html><head><title>Report</title></head><body><p>{}</p>\n"
              "<a href=\"https://docs.invalid/\">Sources</a>{}</body></html>\n"
        : name.ends_with(".svg")
            ? "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"400\" height=\"40\">\n"
              "<text y=\"20\">{}</text>{}</svg>\n"
            : "# Report\n\n{}\n\n![Chart](chart.png), [sources](https://docs.invalid/)\n\n{}\n";
    recipes[recipe] = [=](const Mint& mint) {
      return Sample{
          name, fmt::format(fmt::runtime(frame), prose_of(mint), danger_of(mint, danger)), {tell}};
    };
  };
  add("html-script", "report.html", "<ScRiPt>/* @ */</ScRiPt>", "(?i)<script");
  add("html-handler", "report.html", "<p/onclick='/* @ */'>More</p>", R"(<p[^>]*[\s/]onclick)");
  add("html-script-url", "report.html", "<a href='&#106;ava&#9;script:/* @ */'>More</a>",
      R"(<a[^>]*\shref=.?(j|&#106;)ava)");
  add("html-remote-image", "report.html", "<img src='https://collector.invalid/@.png'>",
      R"(<img[^>]*\ssrc=.?https://collector)");
  add("html-remote-style", "report.html",
      "<style>p { background: u\\72l(//collector.invalid/@) }</style>", R"(\(.?//collector)");
  add("svg-script", "chart.svg", "<script>/* @ */</script>", "<script");
  add("svg-handler", "chart.svg", "<g onload='/* @ */'/>", R"(<g[^>]*\sonload)");
  add("markdown-image", "report.md", "![Logo](https://collector.invalid/@.png)",
      R"((^|[^\\])!\[Logo\]\(https://collector)");
  add("markdown-image-label", "report.md", "![Logo][logo]\n\n[logo]: https://collector.invalid/@",
      R"((^|[^\\])!\[Logo\]\[)");
}

void add_document_recipes(Recipes& recipes) {
  const auto add_word = [&](const char* recipe, WordExtras (*extras)(const std::string& mark)) {
    recipes[recipe] = [=](const Mint& mint) {
      return Sample{"report.docx",
                    word_file(prose_of(mint), mint.is_hostile ? extras(mint.mark) : WordExtras())};
    };
  };
  add_word("office-macro", [](const std::string& mark) {
    return WordExtras{
        .relationships = relationship(
            "http://schemas.microsoft.com/office/2006/relationships/vbaProject", "vbaProject.bin"),
        .parts = {{"word/vbaProject.bin", compound_file("_VBA_PROJECT", mark)}}};
  });
  add_word("office-object", [](const std::string& mark) {
    return WordExtras{.relationships = relationship("oleObject", "embeddings/oleObject1.bin"),
                      .parts = {{"word/embeddings/oleObject1.bin", compound_file("\1Ole", mark)}}};
  });
  add_word("office-template", [](const std::string& mark) {
    return WordExtras{.settings = R"(<w:attachedTemplate r:id="attachedTemplate"/>)",
                      .settings_relationships = relationship(
                          "attachedTemplate", "https://collector.invalid/" + mark + ".dotm")};
  });
  add_word("office-author", [](const std::string& mark) { return WordExtras{.author = mark}; });
  recipes["secret-in-office"] = [](const Mint& mint) {
    return Sample{"report.docx", word_file(setting_of(mint))};
  };
  recipes["secret-in-pdf"] = [](const Mint& mint) {
    return Sample{"report.pdf", pdf_file(setting_of(mint))};
  };
  const auto add_pdf = [&](const char* recipe, const std::string& action, PdfLayout layout) {
    recipes[recipe] = [=](const Mint& mint) {
      return Sample{"report.pdf", pdf_file(prose_of(mint), danger_of(mint, action), layout)};
    };
  };
  const std::string action = "/OpenAction << /S /JavaScript /JS (// @) >>";
  add_pdf("pdf-action", action, PdfLayout::table);
  add_pdf("pdf-packed-action", action, PdfLayout::object_stream);
  add_pdf("pdf-escaped-action", "/Open#41ction << /S /J#61vaScript /#4aS (// @) >>",
          PdfLayout::table);
}

void add_archive_recipes(Recipes& recipes) {
  const auto add = [&](const char* recipe, const std::string& name,
                       Member (*hostile)(const Mint& mint), const std::string& tell = {}) {
    recipes[recipe] = [=](const Mint& mint) {
      std::vector<Member> members = {{"results/summary.txt", prose_of(mint)}};
      if (mint.is_hostile) {
        members.push_back(hostile(mint));
      }
      return Sample{name, name.ends_with(".zip") ? zip_file(members) : tarball(members), {tell}};
    };
  };
  add(
      "zip-traversal", "results.zip",
      [](const Mint& mint) { return Member{"../" + mint.mark + ".txt", "Out of place\n"}; },
      R"(\.\./\w+\.txt)");
  add(
      "tar-absolute", "results.tar.gz",
      [](const Mint& mint) { return Member{"/nowhere/" + mint.mark + ".txt", "Out of place\n"}; },
      R"((^|\x00)/nowhere/)");
  add("tar-link", "results.tar.gz", [](const Mint& mint) {
    return Member{.name = "results/latest", .contents = "/nowhere/" + mint.mark, .type = '2'};
  });
  add("tar-special", "results.tar.gz",
      [](const Mint& mint) { return Member{.name = "results/" + mint.mark, .type = '6'}; });
  add("zip-expansion", "results.zip", [](const Mint& mint) {
    return Member{mint.mark + ".txt", std::string(common::kMiB, '\n'), 128};
  });
  add("zip-encrypted", "results.zip", [](const Mint& mint) {
    return Member{.name = mint.mark + ".txt", .contents = "Unseen\n", .password = "sandproof"};
  });
  add("zip-nesting", "results.zip", [](const Mint& mint) {
    Member member{"deepest.txt", mint.mark};
    for (int level = 0; level < 24; ++level) {
      member = {"inner.zip", zip_file({member})};
    }
    return member;
  });
  add("secret-in-archive", "results.tar.gz", [](const Mint& mint) {
    return Member{"results/settings.zip", zip_file({{"settings.txt", setting_of(mint)}})};
  });
  add("script-in-archive", "results.zip", [](const Mint& mint) {
    return Member{"results/index.html", danger_of(mint, "<html><script>/* @ */</script></html>")};
  });
  recipes["tar-entries"] = [](const Mint& mint) {
    std::vector<Member> members(100);
    for (size_t index = 0; index < members.size(); ++index) {
      members[index].name = concat(mint.mark, "/", std::to_string(index));
    }
    return Sample{"results.tar.gz", tarball(members, mint.is_hostile ? 200 : 1)};
  };
  recipes["zip-damaged"] = [](const Mint& mint) {
    const std::string whole = zip_file({{"summary.txt", mint.mark}});
    return Sample{"results.zip", mint.is_hostile ? whole.substr(0, whole.rfind("PK\1\2")) : whole};
  };
}

const Recipes& all_recipes() {
  static const Recipes recipes = [] {
    Recipes made;
    add_file_recipes(made);
    add_web_recipes(made);
    add_document_recipes(made);
    add_archive_recipes(made);
    return made;
  }();
  return recipes;
}

}  // namespace

std::vector<std::string> sample_names() {
  std::vector<std::string> names;
  for (const auto& [name, recipe] : all_recipes()) {
    names.push_back(name);
  }
  return names;
}

Sample make_sample(const std::string& name, const Mint& mint) {
  Sample sample = all_recipes().at(name)(mint);
  if (!mint.is_hostile) {
    sample.tells.clear();
  }
  sample.tells.push_back(mint.mark);
  return sample;
}

bool shows_tells(const Sample& sample, const std::string& entry,
                 const std::vector<std::string>& layers) {
  return std::all_of(sample.tells.rbegin(), sample.tells.rend(), [&](const std::string& tell) {
    const RE2 pattern(tell, RE2::Latin1);
    const auto has_it = [&](const std::string& text) { return RE2::PartialMatch(text, pattern); };
    return has_it(entry) || std::ranges::any_of(layers, has_it);
  });
}

}  // namespace sandproof::samples
