#include "common/secrets.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <deque>
#include <mutex>

#include "common/error.h"
#include "common/text.h"

namespace common {
namespace {

constexpr std::string_view kPatternFile =
#include <secret_patterns.inc>
    ;

/// Compiled when first used, since most never are.
class Pattern {
 public:
  explicit Pattern(std::string source) : source_(std::move(source)) {}
  [[nodiscard]] const std::string& source() const { return source_; }

  const RE2& get() const {
    std::call_once(once_, [this] {
      if (!compiled_.emplace(source_, RE2::Latin1).ok()) {
        throw Error("cannot compile the pattern " + source_);
      }
    });
    return compiled_.value();
  }

 private:
  std::string source_;
  mutable std::once_flag once_;
  mutable std::optional<RE2> compiled_;
};

struct Patterns {
  struct Shape {
    std::string kind;
    std::vector<std::string> prefixes;
    const Pattern* pattern;
  };
  struct Labels {
    const Pattern* name = nullptr;
    std::vector<const Pattern*> values;
  };

  Patterns() {
    std::vector<std::string> examples;
    for (const std::string& line : split(kPatternFile, '\n')) {
      const auto words = split(line, ' ');
      if (words[0] == "shape") {
        shapes.push_back({words.at(1), split(words.at(2), ','), &all.emplace_back(words.at(3))});
      } else if (words[0] == "example") {
        examples.push_back(words.at(1));
      } else if (words[0] != "#") {
        Labels& labels = words.at(1) == "sure" ? sure : likely;
        if (words[0] == "name") {
          labels.name = &all.emplace_back(words.at(2));
        } else {
          labels.values.push_back(
              &all.emplace_back(replace_all(words.at(2), "{name}", labels.name->source())));
        }
      }
    }
    example = &all.emplace_back(join(examples, "|"));
  }

  [[nodiscard]] const Labels& labels(Certainty certainty) const {
    return certainty == Certainty::kSure ? sure : likely;
  }

  std::deque<Pattern> all;
  std::vector<Shape> shapes;
  const Pattern* example = nullptr;
  Labels sure;
  Labels likely;
};

const Patterns& patterns() {
  static const Patterns parsed;
  return parsed;
}

/// Finds the few places where a pattern is worth running, by a hash of the next three bytes.
class PrefixIndex {
 public:
  struct Entry {
    std::string prefix;
    size_t shape;
  };

  PrefixIndex() : groups_(1) {
    for (size_t shape = 0; shape < patterns().shapes.size(); ++shape) {
      for (const std::string& prefix : patterns().shapes.at(shape).prefixes) {
        uint8_t& group = group_of_.at(hash(prefix.c_str()));
        if (group == 0) {
          group = static_cast<uint8_t>(groups_.size());
          groups_.emplace_back();
        }
        groups_.at(group).push_back({prefix, shape});
        mark_near(prefix.c_str());
        for (char next = '!'; next <= (prefix.size() > 3 ? '!' : '~'); ++next) {
          mark_near((prefix + next).c_str() + 1);
        }
      }
    }
  }

  /// The first candidate in [at, last), or `last`. Reads up to four bytes beyond `last`.
  const char* next_candidate(const char* at, const char* last) const {
    const auto near = [marks = near_prefix_.data()](const char* place) {
      return marks[hash(place)];
    };
    constexpr ptrdiff_t kBlock = 8;
    while (at < last) {
      while (last - at > kBlock &&
             (near(at + 1) | near(at + 3) | near(at + 5) | near(at + 7)) == 0) {
        at += kBlock;
      }
      for (const char* end = at + std::min(kBlock, last - at); at < end; ++at) {
        if (group_of_[hash(at)] != 0) {
          return at;
        }
      }
    }
    return last;
  }

  const std::vector<Entry>& entries(const char* at) const { return groups_[group_of_[hash(at)]]; }

 private:
  static constexpr unsigned kHashBits = 16;

  static uint32_t hash(const char* at) {
    static_assert(std::endian::native == std::endian::little);
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof word);
    // The factor's low byte is zero, which drops the word's fourth byte.
    return (word * (0x9E3779B1U << 8U)) >> (32 - kHashBits);
  }

  void mark_near(const char* at) { near_prefix_.at(hash(at)) = 1; }

  std::array<uint8_t, 1U << kHashBits> group_of_{};
  /// Set at a prefix's first and second byte, so that only every other position need be tried.
  std::array<uint8_t, 1U << kHashBits> near_prefix_{};
  std::vector<std::vector<Entry>> groups_;
};

/// The first match from `offset` on that is no example.
std::optional<SecretMatch> match_shape(const Patterns::Shape& shape, std::string_view text,
                                       size_t offset, RE2::Anchor anchor) {
  re2::StringPiece match;
  while (shape.pattern->get().Match({text.data(), text.size()}, offset, text.size(), anchor, &match,
                                    1)) {
    const size_t begin = match.data() - text.data();
    if (!RE2::PartialMatch(match, patterns().example->get())) {
      return SecretMatch{shape.kind, begin, begin + match.size()};
    }
    if (anchor == RE2::ANCHOR_START) {
      break;
    }
    // A secret may begin within an example's last bytes.
    offset = begin + std::max<size_t>(1, match.size() - std::min<size_t>(match.size(), 128));
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> SecretKinds::all_names() {
  std::vector<std::string> names;
  for (const auto& shape : patterns().shapes) {
    names.push_back(shape.kind);
  }
  return names;
}

bool SecretKinds::add(std::string_view name) {
  const auto& shapes = patterns().shapes;
  const auto shape = std::ranges::find(shapes, name, &Patterns::Shape::kind);
  if (shape != shapes.end()) {
    shapes_.set(shape - shapes.begin());
  }
  return shape != shapes.end();
}

std::optional<SecretMatch> find_secret(std::string_view text, const SecretKinds& exempt) {
  // After a few misses one search covers the rest, so that repeated prefixes cost linear time.
  constexpr uint8_t kAnchoredTries = 8;
  if (text.size() < kShortestSecret) {
    return std::nullopt;
  }
  static const PrefixIndex index;
  std::array<uint8_t, SecretKinds::kMost> tries{};
  const char* last = text.data() + text.size() - kShortestSecret + 1;
  for (const char* at = text.data(); (at = index.next_candidate(at, last)) < last; ++at) {
    const size_t offset = at - text.data();
    for (const auto& [prefix, shape] : index.entries(at)) {
      if (tries[shape] > kAnchoredTries || exempt.has_shape(shape) ||
          !text.substr(offset).starts_with(prefix)) {
        continue;
      }
      const auto anchor = tries[shape]++ < kAnchoredTries ? RE2::ANCHOR_START : RE2::UNANCHORED;
      if (const auto match = match_shape(patterns().shapes[shape], text, offset, anchor)) {
        return match;
      }
    }
  }
  return std::nullopt;
}

bool names_secret(std::string_view name, Certainty certainty) {
  return RE2::FullMatch({name.data(), name.size()}, patterns().labels(certainty).name->get());
}

std::string redact_labelled(std::string text, Certainty certainty, std::string_view mark) {
  if (certainty == Certainty::kSure && text.find_first_of(":=") == std::string::npos) {
    return text;
  }
  for (const Pattern* value : patterns().labels(certainty).values) {
    RE2::GlobalReplace(&text, value->get(), concat("\\1", mark, "\\2"));
  }
  return text;
}

std::string redact_secrets(std::string text) {
  constexpr std::string_view kMark = "[redacted]";
  text = redact_labelled(std::move(text), Certainty::kLikely, kMark);
  std::string kept;
  std::string_view rest = text;
  while (auto match = find_secret(rest)) {
    // A search that has gone ahead for one kind may have passed another.
    while (const auto earlier = find_secret(rest.substr(0, match->begin))) {
      match = earlier;
    }
    kept.append(rest.substr(0, match->begin)).append(kMark);
    rest.remove_prefix(std::min(rest.find_first_of(" \t\r\n\"',;&", match->end - 1), rest.size()));
  }
  return kept.append(rest);
}

}  // namespace common
