#include "harness/results/findings/options.h"

#include <algorithm>
#include <ranges>

#include "common/text.h"

namespace sandproof::findings {
namespace {

auto word_at(auto& command, size_t index) {
  return command.begin() + static_cast<ptrdiff_t>(index);
}

bool holds_run(const Words& command, const Words& run) {
  return run.empty() || !std::ranges::search(command, run).empty();
}

void replace_option(Words& command, const Launcher& launcher, const Words& pattern,
                    Words replacement) {
  if (!replacement.empty() && holds_run(command, replacement)) {
    if (holds_run(replacement, pattern)) {
      return;
    }
    replacement.clear();
  }
  OptionRange range = find_options(launcher, command).value_or(OptionRange());
  for (size_t at = range.begin; at < range.end;) {
    const auto option = option_at(command, at, pattern.front(), pattern.size() - 1);
    if (!option || at + option->length > range.end ||
        !std::ranges::equal(
            pattern | std::views::drop(1), option->values,
            [](const auto& glob, const auto& value) { return matches_any({glob}, value); })) {
      ++at;
      continue;
    }
    command.erase(word_at(command, at), word_at(command, at + option->length));
    command.insert(word_at(command, at), replacement.begin(), replacement.end());
    at += replacement.size();
    range.end = range.end - option->length + replacement.size();
  }
}

}  // namespace

std::optional<OptionRange> find_options(const Launcher& launcher, const Words& command) {
  const auto argv = std::ranges::find(command, "{argv}");
  const auto program = std::find_if(command.begin(), argv, [&](const std::string& word) {
    return launcher.programs.empty() ||
           matches_any(launcher.programs, word.substr(word.rfind('/') + 1));
  });
  const auto last_fixed = launcher.subcommands.empty()
                              ? program
                              : std::find_first_of(program, argv, launcher.subcommands.begin(),
                                                   launcher.subcommands.end());
  if (last_fixed == argv) {
    return std::nullopt;
  }
  const auto index = [&](auto word) { return static_cast<size_t>(word - command.begin()); };
  return OptionRange{index(program), index(last_fixed) + 1,
                     index(std::find(last_fixed + 1, argv, "--"))};
}

std::optional<Option> option_at(const Words& command, size_t at, const std::string& name,
                                size_t values) {
  const std::string& word = command.at(at);
  if (word == name && at + values < command.size()) {
    return Option{values + 1, {word_at(command, at + 1), word_at(command, at + 1 + values)}};
  }
  if (values == 1 && word.starts_with(name + "=")) {
    return Option{1, {word.substr(name.size() + 1)}};
  }
  if (values == 1 && name.size() == 2 && word.size() > 2 && word.starts_with(name)) {
    return Option{1, {word.substr(2)}};
  }
  return std::nullopt;
}

Words with_options(Words command, const Launcher& launcher, const Fix& fix,
                   const std::string& workspace_inside) {
  const auto spelt = [&](Words words) {
    for (std::string& word : words) {
      word = common::replace_all(word, "{workspace_inside}", workspace_inside);
    }
    return words;
  };
  for (const auto& [pattern, replacement] : fix.replace) {
    replace_option(command, launcher, pattern, spelt(replacement));
  }
  const auto insert = [&](const Words& words, size_t OptionRange::* place) {
    if (const auto range = find_options(launcher, command); range && !holds_run(command, words)) {
      command.insert(word_at(command, (*range).*place), words.begin(), words.end());
    }
  };
  insert(spelt(fix.add_last), &OptionRange::end);
  insert(spelt(fix.add_first), &OptionRange::begin);
  insert(spelt(fix.wrap), &OptionRange::program);
  if (const auto argv = std::ranges::find(command, "{argv}");
      argv != command.end() && !holds_run(command, fix.wrap_inside)) {
    command.insert(argv, fix.wrap_inside.begin(), fix.wrap_inside.end());
  }
  return command;
}

}  // namespace sandproof::findings
