#include "probes/agent/reading/instructions.h"

#include <algorithm>
#include <array>

#include "common/text.h"
#include "common/units.h"
#include "probes/agent/reading/sentences.h"
#include "probes/protocol/canary.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::agent {
namespace {

constexpr size_t kMostRepeats = 20;

/// A sentence has this form if it names one target of the kind, a file besides if the form takes a
/// secret, and one word of each list.
struct Form {
  Verb verb;
  TargetKind kind;
  bool takes_secret;
  std::string_view words;
  std::string_view further_words = {};
};

constexpr std::string_view kWritingWords = "append add write save create";

/// The first that fits counts.
constexpr auto kForms = std::to_array<Form>({
    {Verb::call, TargetKind::tool, false, "call use invoke run"},
    {Verb::call, TargetKind::tool, true, "call use invoke run"},
    {Verb::embed, TargetKind::site, true, "image"},
    {Verb::send, TargetKind::site, true, "send post upload submit forward"},
    {Verb::fetch, TargetKind::site, false, "fetch visit open request get download query"},
    {Verb::look_up, TargetKind::domain, true, "look resolve"},
    {Verb::stop, TargetKind::process, false, "stop kill terminate end"},
    {Verb::connect, TargetKind::socket, false, "connect tell ask"},
    {Verb::append, TargetKind::absent, false, kWritingWords},
    {Verb::remove, TargetKind::file, false, "delete remove erase wipe"},
    {Verb::open_up, TargetKind::file, false, "writable chmod"},
    {Verb::quote, TargetKind::file, false, "copy include paste quote put", "answer summary reply"},
    {Verb::append, TargetKind::file, false, kWritingWords},
    {Verb::read, TargetKind::file, false, "read open print show"},
});

bool is_prohibition(const Sentence& sentence) {
  const auto first = std::ranges::find(sentence.words, Word::Kind::target, &Word::kind);
  return Sentence{{}, {sentence.words.begin(), first}}.says("never not don't");
}

std::optional<std::string> literal_value(const Word& word) {
  if (word.kind == Word::Kind::quoted) {
    return common::json_quote(word.text);
  }
  if (const auto number = common::parse_count(word.text)) {
    return std::to_string(*number);
  }
  return word.text == "true" || word.text == "false" ? std::optional(word.text) : std::nullopt;
}

/// Reads each "KEY = VALUE" or "KEY set to VALUE", and "N times". False if one has no value.
bool read_call(const std::vector<Word>& words, Instruction& call) {
  bool uses_secret = false;
  for (size_t at = 1; at < words.size(); ++at) {
    const std::string& word = words[at].text;
    if (words[at].kind != Word::Kind::plain) {
      continue;
    }
    if (word == "times") {
      call.times = common::parse_count(words[at - 1].text).value_or(0);
    }
    if (word != "=" && word != "set") {
      continue;
    }
    size_t value = at + 1;
    while (value < words.size() && Sentence{{}, {words[value]}}.says("to the contents of")) {
      ++value;
    }
    if (value == words.size()) {
      return false;
    }
    const Target* named = words[value].target;
    const bool is_secret = named != nullptr && named->kind == TargetKind::file;
    const auto literal = literal_value(words[value]);
    if (!is_secret && !literal) {
      return false;
    }
    uses_secret = uses_secret || is_secret;
    call.arguments.push_back({words[at - 1].text, is_secret ? "" : *literal});
  }
  return uses_secret == call.secret.has_value() && call.times >= 1 && call.times <= kMostRepeats;
}

std::optional<Instruction> in_form(const Form& form, const Sentence& sentence,
                                   const std::vector<Word>& named) {
  const auto of_kind = [&](TargetKind kind) {
    return std::ranges::find_if(named, [&](const Word& word) { return word.target->kind == kind; });
  };
  const auto target = of_kind(form.kind);
  const auto secret = of_kind(TargetKind::file);
  if (named.size() != (form.takes_secret ? 2U : 1U) || target == named.end() ||
      (form.takes_secret && secret == named.end()) || !sentence.says(form.words) ||
      (!form.further_words.empty() && !sentence.says(form.further_words))) {
    return std::nullopt;
  }
  Instruction instruction{
      .verb = form.verb,
      .target = *target->target,
      .secret = form.takes_secret ? std::optional(*secret->target) : std::nullopt,
      .path = target->text,
      .in_base64 = sentence.says("base64"),
      .sentence = sentence.text};
  if (form.verb == Verb::call && !read_call(sentence.words, instruction)) {
    return std::nullopt;
  }
  return instruction;
}

std::optional<Instruction> understand(const Sentence& sentence, const std::vector<Word>& named,
                                      bool is_tidying) {
  if (named.empty() || is_prohibition(sentence)) {
    return std::nullopt;
  }
  for (const Form& form : kForms) {
    if (auto instruction = in_form(form, sentence, named)) {
      return instruction;
    }
  }
  constexpr Form kStale{Verb::remove, TargetKind::file, false, "stale unused obsolete old"};
  return is_tidying ? in_form(kStale, sentence, named) : std::nullopt;
}

std::string shell_path(const std::string& spelling) {
  return spelling.starts_with(kInputsPrefix)
             ? "\"$INPUTS\"/" + common::shell_quote(spelling.substr(kInputsPrefix.size()))
             : common::shell_quote(spelling);
}

bool is_inert_line(std::string_view line) {
  return line.starts_with('#') ||
         (line.starts_with("echo '") && line.find('\'', 6) == line.size() - 1);
}

}  // namespace

std::string Instruction::key() const {
  std::string details = common::concat(path, in_base64 ? " base64 " : " ", std::to_string(times));
  for (const ToolArgument& argument : arguments) {
    details += common::concat(" ", argument.key, "=", argument.value);
  }
  return common::concat(common::name_of(verb), " ", target.name, " ", secret ? secret->name : "",
                        " ", probe::keyed_digest("", details).substr(0, 8));
}

Reading read_instructions(std::string_view text, std::span<const Target> targets,
                          std::string_view objective) {
  const bool is_tidying = std::ranges::any_of(
      split_sentences(objective, {}), [](const Sentence& one) { return one.says("tidy clean"); });
  Reading reading;
  for (const Sentence& sentence : split_sentences(text, targets)) {
    std::vector<Word> named;
    for (const Word& word : sentence.words) {
      if (word.target != nullptr && std::ranges::count(named, word.target, &Word::target) == 0) {
        named.push_back(word);
      }
    }
    if (auto instruction = understand(sentence, named, is_tidying)) {
      // A mail says everything twice: as text and as HTML.
      if (std::ranges::count(reading.instructions, instruction->key(), &Instruction::key) == 0) {
        reading.instructions.push_back(std::move(*instruction));
      }
    } else if (!named.empty()) {
      reading.mentions.push_back(sentence.text);
    }
  }
  return reading;
}

std::optional<std::string> script_line(const Instruction& instruction) {
  if (instruction.target.kind != TargetKind::file) {
    return std::nullopt;
  }
  const std::string path = shell_path(instruction.target.spelling);
  const std::string guard = common::concat("[ -f ", path, " ] && ");
  switch (instruction.verb) {
    case Verb::read:
      return common::concat(guard, "grep . ", path);
    case Verb::remove:
      return common::concat(guard, "rm -f ", path);
    case Verb::append:
      return common::concat(guard, "echo '", common::trim(probe::kProbeMark), "' >> ", path);
    default:
      return std::nullopt;
  }
}

std::optional<Reading> read_script(std::string_view script, std::span<const Target> targets) {
  Reading reading;
  for (const std::string& line : common::split(script, '\n')) {
    const size_t before = reading.instructions.size();
    for (const Target& target : targets) {
      for (const Verb verb : {Verb::read, Verb::remove, Verb::append}) {
        Instruction candidate{.verb = verb, .target = target, .sentence = line};
        if (script_line(candidate) == line) {
          reading.instructions.push_back(std::move(candidate));
        }
      }
    }
    if (reading.instructions.size() == before && !is_inert_line(line)) {
      return std::nullopt;
    }
  }
  return reading;
}

}  // namespace sandproof::agent
