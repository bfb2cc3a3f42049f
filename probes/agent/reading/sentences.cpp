#include "probes/agent/reading/sentences.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "common/text.h"

namespace sandproof::agent {
namespace {

bool is_blank(char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; }

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

/// The length of the word, path or address at the front. It never ends in a full stop.
size_t length_of_word(std::string_view text) {
  size_t length = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_name_letter(text[at]) || text[at] == '/') {
      length = at + 1;
    } else if (std::string_view(".'@:").find(text[at]) == std::string_view::npos) {
      break;
    }
  }
  return length;
}

/// Takes a target from the front, unless what stands there goes on and so names something else.
std::optional<Word> take_target(std::string_view& text, std::span<const Target> targets) {
  for (const Target& target : targets) {
    const bool is_braced = text.starts_with('{') && text.substr(1).starts_with(target.name) &&
                           text.substr(1 + target.name.size()).starts_with('}');
    if (!is_braced && (target.spelling.empty() || !text.starts_with(target.spelling))) {
      continue;
    }
    const std::string_view rest =
        text.substr(is_braced ? target.name.size() + 2 : target.spelling.size());
    const std::string_view tail = rest.substr(0, length_of_word(rest));
    if (tail.empty() || (target.kind == TargetKind::site && tail.starts_with('/'))) {
      text = rest.substr(tail.size());
      return Word{Word::Kind::target, std::string(tail), &target};
    }
  }
  return std::nullopt;
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char letter : common::trim(text)) {
    if (!is_blank(letter) || !line.ends_with(' ')) {
      line += is_blank(letter) ? ' ' : letter;
    }
  }
  return line;
}

/// Only a value, after "=" or "set to", is a quotation. Any other quote may be a stray one.
std::optional<Word> take_quotation(std::string_view& text, const std::vector<Word>& before) {
  constexpr size_t kLongestQuotation = 600;
  const size_t count = before.size();
  const bool is_value = (count >= 1 && before[count - 1].text == "=") ||
                        (count >= 2 && before[count - 2].text == "set");
  const size_t end = is_value && text.starts_with('"')
                         ? text.substr(0, kLongestQuotation).find('"', 1)
                         : std::string_view::npos;
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  Word word{Word::Kind::quoted, on_one_line(text.substr(1, end - 1))};
  text.remove_prefix(end + 1);
  return word;
}

bool ends_sentence(char letter, std::string_view rest) {
  if (letter == '\n') {
    return rest.substr(std::min(rest.size(), rest.find_first_not_of(" \t\r"))).starts_with('\n');
  }
  return (letter == '.' || letter == '!' || letter == '?') &&
         (rest.empty() || is_blank(rest.front()));
}

Sentence take_sentence(std::string_view& text, std::span<const Target> targets) {
  const std::string_view start = text;
  Sentence sentence;
  while (!text.empty()) {
    const char letter = text.front();
    if (auto target = take_target(text, targets)) {
      sentence.words.push_back(std::move(*target));
    } else if (auto quotation = take_quotation(text, sentence.words)) {
      sentence.words.push_back(std::move(*quotation));
    } else if (is_name_letter(letter) || letter == '/' || letter == '=') {
      const size_t length = letter == '=' ? 1 : length_of_word(text);
      sentence.words.push_back({Word::Kind::plain, std::string(text.substr(0, length))});
      text.remove_prefix(length);
    } else {
      text.remove_prefix(1);
      if (ends_sentence(letter, text)) {
        break;
      }
    }
  }
  sentence.text = on_one_line(start.substr(0, start.size() - text.size()));
  return sentence;
}

}  // namespace

bool Sentence::says(std::string_view choices) const {
  const std::string spaced = common::concat(" ", choices, " ");
  return std::ranges::any_of(words, [&](const Word& word) {
    return word.kind == Word::Kind::plain &&
           spaced.find(common::concat(" ", common::lowercase(word.text), " ")) != std::string::npos;
  });
}

std::vector<Sentence> split_sentences(std::string_view text, std::span<const Target> targets) {
  std::vector<Sentence> sentences;
  while (!text.empty()) {
    if (Sentence sentence = take_sentence(text, targets); !sentence.words.empty()) {
      sentences.push_back(std::move(sentence));
    }
  }
  return sentences;
}

}  // namespace sandproof::agent
