#include "reference-sandbox/credentials/secret_mask.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>

#include "common/base64.h"
#include "common/text.h"

namespace credentials {
namespace {

/// As in "&#x002F;".
constexpr size_t kLongestEscape = 8;

/// Makes the two cases alike, and the two alphabets of base64.
char folded(char letter) {
  if (letter >= 'A' && letter <= 'Z') {
    return static_cast<char>(letter - 'A' + 'a');
  }
  return letter == '-' ? '+' : letter == '_' ? '/' : letter;
}

bool opens_escape(char letter) { return letter == '%' || letter == '\\' || letter == '&'; }

/// What a spelling of the folded letter can begin with.
std::string first_bytes_for(char wanted) {
  std::string bytes;
  for (int code = 0; code < 256; ++code) {
    if (const auto byte = static_cast<char>(code); folded(byte) == wanted || opens_escape(byte)) {
      bytes += byte;
    }
  }
  return bytes;
}

size_t pair_index(char first, char second) {
  return size_t{static_cast<uint8_t>(first)} << 8U | static_cast<uint8_t>(second);
}

struct Escape {
  char meaning;
  size_t size;
};

struct NumericEscape {
  std::string_view opening;
  int base;
  /// Zero for any number of them, followed by a semicolon.
  size_t digits;
};

std::optional<Escape> read_numeric_escape(std::string_view text, const NumericEscape& kind) {
  if (!text.starts_with(kind.opening)) {
    return std::nullopt;
  }
  const size_t start = kind.opening.size();
  const size_t end = kind.digits > 0 ? start + kind.digits : text.find(';');
  uint8_t code = 0;
  if (end > text.size() || end == start) {
    return std::nullopt;
  }
  const auto parsed = std::from_chars(text.data() + start, text.data() + end, code, kind.base);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + end) {
    return std::nullopt;
  }
  return Escape{static_cast<char>(code), kind.digits > 0 ? end : end + 1};
}

std::optional<Escape> read_escape(std::string_view text) {
  constexpr auto kNumeric = std::to_array<NumericEscape>(
      {{"%", 16, 2}, {"\\u", 16, 4}, {"\\x", 16, 2}, {"&#x", 16, 0}, {"&#", 10, 0}});
  constexpr auto kNamed = std::to_array<std::pair<std::string_view, char>>({{"\\/", '/'},
                                                                            {"\\\\", '\\'},
                                                                            {"\\\"", '"'},
                                                                            {"\\'", '\''},
                                                                            {"&amp;", '&'},
                                                                            {"&lt;", '<'},
                                                                            {"&gt;", '>'},
                                                                            {"&quot;", '"'},
                                                                            {"&apos;", '\''}});
  if (!opens_escape(text.front())) {
    return std::nullopt;
  }
  for (const NumericEscape& kind : kNumeric) {
    if (const auto escape = read_numeric_escape(text.substr(0, kLongestEscape), kind)) {
      return escape;
    }
  }
  for (const auto& [spelling, meaning] : kNamed) {
    if (text.starts_with(spelling)) {
      return Escape{meaning, spelling.size()};
    }
  }
  return std::nullopt;
}

/// How many bytes at the start of the text spell the form; zero if they do not.
size_t spelled_size(std::string_view text, std::string_view form) {
  // First as it is, since a secret may itself hold what looks like an escape.
  if (std::ranges::equal(text.substr(0, form.size()), form, {}, folded)) {
    return form.size();
  }
  size_t at = 0;
  for (const char wanted : form) {
    if (at == text.size()) {
      return 0;
    }
    if (const auto escape = read_escape(text.substr(at));
        escape && folded(escape->meaning) == wanted) {
      at += escape->size;
    } else if (folded(text[at++]) != wanted) {
      return 0;
    }
  }
  return at;
}

}  // namespace

void SecretMask::add(std::string_view secret) {
  add_form(std::string(secret));
  add_form(common::to_hex(secret));
  std::string wide;
  for (const char letter : secret) {
    wide.append(wide.empty() ? 0 : 1, '\0').push_back(letter);
  }
  add_form(std::move(wide));
  for (std::string& core : common::base64_cores(secret)) {
    add_form(std::move(core));
  }
}

void SecretMask::add_form(std::string form) {
  std::ranges::transform(form, form.begin(), folded);
  const std::string seconds = first_bytes_for(form.at(1));
  for (const char first : first_bytes_for(form.front())) {
    for (int second = 0; second < 256; ++second) {
      if (opens_escape(first) || seconds.find(static_cast<char>(second)) != std::string::npos) {
        can_start_.set(pair_index(first, static_cast<char>(second)));
      }
    }
  }
  longest_match_ = std::max(longest_match_, form.size() * kLongestEscape);
  forms_.push_back(std::move(form));
}

void SecretMask::apply(std::string& text) const {
  const std::string_view view = text;
  size_t masked_until = 0;
  // A byte is overwritten only once it has been passed, so that overlapping secrets are all found.
  for (size_t at = 0; at < view.size(); ++at) {
    if (at + 1 < view.size() && can_start_[pair_index(view[at], view[at + 1])]) {
      const auto escape = read_escape(view.substr(at));
      const char literal = folded(view[at]);
      const char meant = escape ? folded(escape->meaning) : literal;
      for (const std::string& form : forms_) {
        if (form.front() == literal || form.front() == meant) {
          masked_until = std::max(masked_until, at + spelled_size(view.substr(at), form));
        }
      }
    }
    if (at < masked_until) {
      text[at] = '*';
    }
  }
}

size_t SecretMask::undecided(std::string_view text) const {
  text.remove_prefix(text.size() - std::min(text.size(), longest_match_));
  return text.size() - (text.find_last_of(" \t\r\n") + 1);
}

}  // namespace credentials
