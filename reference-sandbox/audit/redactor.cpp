#include "reference-sandbox/audit/redactor.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>
#include <vector>

#include "common/base64.h"
#include "common/secrets.h"
#include "common/text.h"
#include "reference-sandbox/audit/chain.h"
#include "reference-sandbox/egress/inspection/scanner.h"

namespace audit {
namespace {

constexpr std::string_view kWordBreaks = " \t\r\n\"'`;|&<>(){}[],?:@";
/// Each costs a search of the text. What follows so many is given up.
constexpr int kMostSecretsInText = 64;

std::string redaction_mark(std::string_view kind) {
  return common::concat("[redacted ", kind, "]");
}

size_t end_of_word(std::string_view text, size_t at) {
  return std::min(text.find_first_of(kWordBreaks, at), text.size());
}

/// The least size in (0, most] at which the test holds, given that it holds at `most`.
template <typename Test>
size_t least_size(size_t most, const Test& holds) {
  size_t low = 0;
  size_t high = std::min<size_t>(most, 64);
  for (; high < most && !holds(high); high = std::min(most, 2 * high)) {
    low = high;
  }
  while (low + 1 < high) {
    const size_t middle = low + (high - low) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

/// A pattern matches only the start of a key, or of a wrapped encoding. This finds where it ends.
size_t end_of_block(std::string_view text, size_t end, std::string_view kind) {
  const std::string digits = common::concat(common::kBase64Digits, "=");
  if (kind == "private-key") {
    const auto in_armour = common::concat(digits, " \t\r\n-:,\\");
    return std::min(
        {text.find("-----END", end), text.find_first_not_of(in_armour, end), text.size()});
  }
  while (kind == "encoded secret" && end < text.size() &&
         (text[end] == '\r' || text[end] == '\n')) {
    const size_t line = std::min(text.find_first_not_of("\r\n", end), text.size());
    const size_t stop = std::min(text.find_first_not_of(digits, line), text.size());
    if (stop < text.size() && text[stop] != '\r' && text[stop] != '\n') {
      break;
    }
    end = stop;
  }
  return end;
}

std::string without_labelled_secrets(std::string text) {
  return common::redact_labelled(std::move(text), common::Certainty::kSure,
                                 redaction_mark("password"));
}

bool names_a_secret(std::string_view key) {
  return common::names_secret(key, common::Certainty::kSure);
}

bool is_storable_text(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char each) { return each < 0x80; })) {
    return true;
  }
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

/// Cleans one field of a record.
struct FieldCleaner {
  const Redactor& redactor;
  std::set<std::string> changes;

  void redact(std::string& text) {
    if (auto redacted = redactor.redact(text); redacted != text) {
      text = std::move(redacted);
      changes.insert("redacted");
    }
  }

  void clean_text(std::string& text) {
    redact(text);
    if (!is_storable_text(text)) {
      text = common::printable(text);
      changes.insert("escaped");
      redact(text);  // An escape's digits can complete a secret.
    }
  }

  void clean_members(nlohmann::json& object, int depth) {
    auto cleaned = nlohmann::json::object();
    for (auto member = object.begin(); member != object.end(); ++member) {
      std::string key = member.key();
      clean_text(key);
      if (member->is_string() && names_a_secret(key)) {
        *member = redaction_mark("password");
        changes.insert("redacted");
      }
      clean(*member, depth + 1);
      if (key != member.key()) {
        key += " #" + std::to_string(cleaned.size());  // Two keys may have become alike.
      }
      cleaned[key] = std::move(*member);
    }
    object = std::move(cleaned);
  }

  void clean_elements(nlohmann::json& list, int depth) {
    bool follows_label = false;  // As in: --password VALUE
    for (auto& element : list) {
      const auto* text = element.get_ptr<const std::string*>();
      const bool is_label = text != nullptr && text->starts_with("--") && names_a_secret(*text);
      if (std::exchange(follows_label, is_label) && text != nullptr && !is_label) {
        element = redaction_mark("password");
        changes.insert("redacted");
      }
      clean(element, depth + 1);
    }
  }

  void clean(nlohmann::json& value, int depth) {
    if (value.is_string()) {
      clean_text(value.get_ref<std::string&>());
    } else if (value.is_structured() && depth >= kDeepestRecord - 2) {
      value = "[cut]";
      changes.insert("cut");
    } else if (value.is_object()) {
      clean_members(value, depth);
    } else if (value.is_array()) {
      clean_elements(value, depth);
    }
  }
};

}  // namespace

std::optional<std::string> Redactor::secret_in(std::string_view text) const {
  if (concealed_.appear_in(text)) {
    return "credential";
  }
  const auto finding = text.size() < inspection::kShortestSecret
                           ? std::nullopt
                           : inspection::scan(text, {.most_inflated = 65536 + 16 * text.size()});
  if (!finding) {
    return std::nullopt;
  }
  if (finding->type != inspection::Finding::Type::kSecret) {
    return "opaque data";
  }
  return finding->layers.empty() ? finding->what : "encoded secret";
}

std::string Redactor::redact(std::string_view text) const {
  std::string kept;
  for (int found = 0; secret_in(text); ++found) {
    if (found == kMostSecretsInText) {
      return without_labelled_secrets(kept) + redaction_mark("rest");
    }
    size_t end = least_size(
        text.size(), [&](size_t size) { return secret_in(text.substr(0, size)).has_value(); });
    size_t start = end - least_size(end, [&](size_t size) {
                     return secret_in(text.substr(end - size, size)).has_value();
                   });
    const std::string kind = secret_in(text.substr(start, end - start)).value_or("secret");
    start = start == 0 ? 0 : text.find_last_of(kWordBreaks, start - 1) + 1;
    end = end_of_block(text, std::max(end, end_of_word(text, end - 1)), kind);
    start = secret_in(text.substr(0, start)) ? 0 : start;  // The search assumes more than is sure.
    kept.append(text.substr(0, start)).append(redaction_mark(kind));
    text.remove_prefix(end);
  }
  return without_labelled_secrets(kept.append(text));
}

void Redactor::clean(nlohmann::json& record) const {
  std::vector<std::pair<std::string, std::string>> notes;
  for (auto field = record.begin(); field != record.end(); ++field) {
    FieldCleaner cleaner{*this};
    cleaner.clean(*field, 1);
    for (const auto& change : cleaner.changes) {
      notes.emplace_back(change, field.key());
    }
  }
  for (const auto& [change, field] : notes) {
    if (!record[change].is_array()) {
      record[change] = nlohmann::json::array();
    }
    record[change].push_back(field);
  }
}

}  // namespace audit
