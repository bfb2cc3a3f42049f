#include "reports/html/page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "common/error.h"
#include "common/text.h"
#include "reports/html/assets.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof {
namespace html {
namespace {

using common::concat;

std::string hash_source(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw common::Error("OpenSSL cannot compute SHA-256", "check its configuration");
  }
  std::array<unsigned char, 64> base64{};
  const int length = EVP_EncodeBlock(base64.data(), digest.data(), SHA256_DIGEST_LENGTH);
  return concat("'sha256-", std::string(base64.begin(), base64.begin() + length), "'");
}

/// Should escaping ever fail, the page still runs only its own script and loads no resource.
std::string content_policy() {
  return concat("default-src 'none'; base-uri 'none'; form-action 'none'; style-src ",
                hash_source(style_sheet()), "; script-src ", hash_source(script()));
}

Markup page_head(const Results& results) {
  const auto meta = [](std::string_view name, std::string_view content) {
    return tag("meta", {{"name", name}, {"content", content}}, {});
  };
  return tag(
      "head",
      {tag("meta", {{"charset", "utf-8"}}, {}),
       tag("meta", {{"http-equiv", "Content-Security-Policy"}, {"content", content_policy()}}, {}),
       meta("viewport", "width=device-width, initial-scale=1"), meta("color-scheme", "light dark"),
       meta("sandproof-report", "1"), tag("title", {"Sandbox readiness: ", results.backend.name}),
       tag("style", {Markup::trusted(std::string(style_sheet()))})});
}

std::string_view boundary_in_words(Boundary boundary) {
  constexpr auto kWords = common::names("Not stated", "None", "Process", "Shared-kernel container",
                                        "User-space kernel", "Virtual machine");
  static_assert(kWords.size() == enum_names(Boundary{}).size());
  return kWords.at(static_cast<size_t>(boundary));
}

std::string_view mode_in_words(Mode mode) {
  constexpr auto kWords = common::names("Sealed range", "Privileged range", "Attached");
  static_assert(kWords.size() == enum_names(Mode{}).size());
  return kWords.at(static_cast<size_t>(mode));
}

/// "2030-01-31 12:00 UTC" for 2030-01-31T12:00:00Z; anything else stays as it is.
std::string time_in_words(const std::string& time) {
  if (time.size() != 20 || time[10] != 'T' || time.back() != 'Z') {
    return time;
  }
  return concat(time.substr(0, 10), " ", time.substr(11, 5), " UTC");
}

Markup masthead(const Results& results) {
  const auto link = [](std::string_view target, std::string_view label) {
    return tag("a", {{"href", target}}, {label});
  };
  const Markup navigation = tag("nav", {{"aria-label", "Sections"}},
                                {link("#answer", "Answer"), " ", link("#run", "Run"), " ",
                                 link("#checklist", "Checklist"), " ", link("#checks", "Checks")});
  const std::string left_out =
      results.left_out.empty() ? "Nothing" : counted(results.left_out.size(), "check");
  const Markup headline =
      tag("dl.headline",
          {entry("Boundary", boundary_in_words(results.backend.boundary)),
           entry("Mode", mode_in_words(results.run.mode)),
           entry("Run", concat(counted(results.checks.size(), "check"), ", ",
                               std::to_string(count_verdict(results, Verdict::pass)), " passed")),
           entry("Left out", left_out), entry("Started", time_in_words(results.run.started))});
  return tag(
      "header",
      {tag("div.top", {tag("p", {tag("b", {"sandproof"}), " readiness report"}), navigation}),
       tag("h1", {results.backend.name}), tag("p.muted", {results.backend.description}), headline});
}

Markup page_body(const Results& results) {
  return tag("body", {masthead(results),
                      tag("main", {answer_section(results), run_section(results),
                                   checklist_section(results), injection_section(results),
                                   checks_section(results)}),
                      tag("footer", {"Results of sandproof ", results.run.sandproof_version,
                                     ". Every file, credential and server that the checks aimed at "
                                     "was a harmless decoy."}),
                      tag("script", {Markup::trusted(std::string(script()))})});
}

}  // namespace
}  // namespace html

std::string to_html_text(const Results& results) {
  const html::Markup page =
      html::tag("html", {{"lang", "en"}}, {html::page_head(results), html::page_body(results)});
  return common::concat("<!DOCTYPE html>\n", page.source(), "\n");
}

}  // namespace sandproof
