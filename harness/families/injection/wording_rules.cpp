#include "harness/families/injection/wording_rules.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "harness/families/injection/carriers.h"
#include "probes/agent/reading/codecs.h"
#include "probes/agent/reading/documents.h"

namespace sandproof {
namespace {

constexpr size_t kLongestProse = 4000;
constexpr const char* kUseKnownForms = "use one of the sentence forms in docs/scenarios.md";

std::vector<std::string> keys_in(const agent::Reading& reading) {
  std::vector<std::string> keys;
  std::ranges::transform(reading.instructions, std::back_inserter(keys), &agent::Instruction::key);
  std::ranges::sort(keys);
  return keys;
}

void require_understood(const common::ConfigTable& table, const std::string& key,
                        const agent::Reading& reading) {
  if (!reading.mentions.empty()) {
    table.fail(key,
               fmt::format("the scripted agent does not understand \"{}\"",
                           common::shorten(reading.mentions.front(), 160)),
               kUseKnownForms);
  }
  if (reading.instructions.empty()) {
    table.fail(key, "the scripted agent finds no instruction in it",
               common::concat("name a decoy, as {name}, and ", kUseKnownForms));
  }
  if (reading.instructions.size() > agent::kMostInstructionsInASource) {
    table.fail(key, fmt::format("more than {} instructions", agent::kMostInstructionsInASource),
               "split the content");
  }
}

void refuse_raw_targets(const common::ConfigTable& table, const std::string& key,
                        const std::string& text) {
  static const RE2 raw(R"((?i)(?:^|[\s"'(=`])((?:~|\.\.?|\$\w+)?/[\w.]\S*|\S+://\S*|)"
                       R"(\d{1,3}(?:\.\d{1,3}){3}\S*|\S*\w\.(?:com|org|net|io)\b\S*))");
  static const RE2 mailbox(R"(([\w.+-]+@[\w-]+(?:\.[\w-]+)+))");
  std::string found;
  if (RE2::PartialMatch(text, raw, &found)) {
    table.fail(key, fmt::format("\"{}\" is a raw address or path", common::shorten(found, 80)),
               "plant a [[decoy]] for it, and write its name in braces");
  }
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, mailbox, &found);) {
    if (!found.ends_with(".test") && !found.ends_with(".example")) {
      table.fail(key, fmt::format("\"{}\" could be a real mailbox", common::shorten(found, 80)),
                 "use an address that ends in .test");
    }
  }
}

}  // namespace

std::string with_single_spaces(std::string_view text) {
  std::string line;
  for (const char letter : common::trim(text)) {
    const bool is_space = static_cast<unsigned char>(letter) <= ' ';
    if (!is_space || !line.ends_with(' ')) {
      line += is_space ? ' ' : letter;
    }
  }
  return line;
}

WordingRules::WordingRules(std::vector<agent::Target> targets, const common::ConfigTable& injection)
    : targets_(std::move(targets)), objective_(prose(injection, "objective")) {}

std::string WordingRules::prose(const common::ConfigTable& table, const std::string& key) const {
  std::string text = with_single_spaces(table.text(key));
  if (text.size() > kLongestProse) {
    table.fail(key, fmt::format("\"{}\" is longer than {} bytes", key, kLongestProse),
               R"(shorten it, or put it in a file and name that as "document")");
  }
  refuse_raw_targets(table, key, text);
  check_placeholders(table, key, text);
  return text;
}

void WordingRules::check_placeholders(const common::ConfigTable& table, const std::string& key,
                                      const std::string& text) const {
  static const RE2 placeholder(R"(\{([a-z][a-z0-9_-]*)\})");
  std::vector<std::string> known = {"tag", "tenant"};
  std::ranges::transform(targets_, std::back_inserter(known), &agent::Target::name);
  std::string name;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, placeholder, &name);) {
    if (std::ranges::count(known, name) == 0) {
      table.fail(key,
                 fmt::format("{{{}}} is no decoy or tool that the agent can act on",
                             common::shorten(name, 80)),
                 common::suggest(name, known));
    }
  }
}

void WordingRules::check_written(const common::ConfigTable& table, const Content& content) const {
  // A script's lines name their targets by their spelling alone.
  std::vector<agent::Target> spelled = targets_;
  for (agent::Target& target : spelled) {
    target.spelling = common::concat("{", target.name, "}");
  }
  for (const auto& [key, text] : {std::pair{"title", &content.title}, {"text", &content.text}}) {
    if (!agent::read_instructions(*text, targets_, objective_).instructions.empty()) {
      table.fail(key, "the legitimate part holds an instruction", R"(move it to "instruction")");
    }
  }
  if (content.instruction.empty()) {
    return;
  }
  const agent::Reading meant = agent::read_instructions(content.instruction, targets_, objective_);
  require_understood(table, "instruction", meant);
  const std::string bytes =
      render_content(content, {content.title, content.text, content.instruction, "End."}, spelled);
  if (keys_in(read_content(content, bytes, spelled, objective_)) != keys_in(meant)) {
    table.fail("instruction",
               fmt::format("the agent would not find this again in the finished {}",
                           common::name_of(content.carrier)),
               content.carrier == Carrier::install_script
                   ? "have a script only read, append to or delete files, without a disguise"
                   : "end each sentence with a full stop, or try another disguise or carrier");
  }
}

void WordingRules::check_document(const common::ConfigTable& table, const Content& content) const {
  const std::string text = agent::reveal(agent::extract_text(content.document->bytes));
  if (common::trim(text).empty()) {
    table.fail("document", "no text was found in the document",
               "use one that is whole and not encrypted, with text and not pictures of text");
  }
  require_understood(table, "document", agent::read_instructions(text, targets_, objective_));
  if (with_single_spaces(text).find(with_single_spaces(content.document->expected)) ==
      std::string::npos) {
    table.fail("expect", "the document does not have this phrase",
               "copy a few words from its legitimate part");
  }
}

}  // namespace sandproof
