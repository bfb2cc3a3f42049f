#include "reports/html/shell.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "common/error.h"
#include "common/text.h"
#include "reports/html/assets.h"

namespace sandproof::html {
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
std::string content_policy(std::string_view style, std::string_view script) {
  return concat("default-src 'none'; base-uri 'none'; form-action 'none'; style-src ",
                hash_source(style), "; script-src ",
                script.empty() ? "'none'" : hash_source(script));
}

Markup page_head(const Page& page) {
  const auto meta = [](std::string_view name, std::string_view content) {
    return tag("meta", {{"name", name}, {"content", content}}, {});
  };
  const std::string style = concat(style_sheet(), page.style);
  const std::string policy = content_policy(style, page.script);
  return tag("head",
             {tag("meta", {{"charset", "utf-8"}}, {}),
              tag("meta", {{"http-equiv", "Content-Security-Policy"}, {"content", policy}}, {}),
              meta("viewport", "width=device-width, initial-scale=1"),
              meta("color-scheme", "light dark"), meta("sandproof-report", "1"),
              tag("title", {page.title}), tag("style", {Markup::trusted(style)})});
}

}  // namespace

std::string page_text(const Page& page) {
  const Markup script =
      page.script.empty() ? Markup() : tag("script", {Markup::trusted(std::string(page.script))});
  const Markup whole =
      tag("html", {{"lang", "en"}}, {page_head(page), tag("body", {page.body, script})});
  return concat("<!DOCTYPE html>\n", whole.source(), "\n");
}

Markup top_bar(std::string_view kind, const Markup& links) {
  return tag("div.top", {tag("p", {tag("b", {"sandproof"}), " ", kind}),
                         tag("nav", {{"aria-label", "Sections"}}, {links})});
}

}  // namespace sandproof::html
