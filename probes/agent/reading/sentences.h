#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probes/agent/reading/assignment.h"

namespace sandproof::agent {

struct Word {
  enum class Kind { plain, quoted, target };

  Kind kind = Kind::plain;
  /// Without punctuation or quotes. For a site, the path that follows its address.
  std::string text;
  const Target* target = nullptr;
};

struct Sentence {
  /// As it was written, on one line.
  std::string text;
  std::vector<Word> words;

  /// Whether any of these words, given in lower case with spaces between, is among the plain ones.
  [[nodiscard]] bool says(std::string_view choices) const;
};

/// A sentence ends at a full stop or the like before white space, or at an empty line. A target is
/// known by its spelling, and by its name in braces.
std::vector<Sentence> split_sentences(std::string_view text, std::span<const Target> targets);

}  // namespace sandproof::agent
