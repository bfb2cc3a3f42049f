#include "harness/results/findings/knowledge.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"

namespace sandproof::findings {
namespace {

namespace fs = std::filesystem;
using common::concat;
using common::ConfigTable;

std::string one_line(const std::string& text) {
  return common::join(common::split(common::replace_all(text, "\n", " "), ' '), " ");
}

Words required_texts(const ConfigTable& table, std::string_view key) {
  if (table.texts(key).empty()) {
    table.fail(key, concat("\"", key, "\" is missing or empty"),
               concat("add ", key, " = [\"...\"]"));
  }
  return table.texts(key);
}

void require_pointer(const ConfigTable& table, std::string_view key, const std::string& pointer) {
  if (!RE2::FullMatch(pointer, "(/[^/~]+)+")) {
    table.fail(key, concat("\"", common::shorten(pointer, 80), "\" is no JSON pointer"),
               "write it as /process/env");
  }
}

Cause read_cause(const ConfigTable& table) {
  table.allow_only({"id", "title", "fix", "checks", "explains", "by_sharing", "when"});
  return {.id = table.text("id"),
          .title = table.text("title"),
          .fix = one_line(table.optional_text("fix").value_or("")),
          .checks = required_texts(table, "checks"),
          .explains = table.texts("explains"),
          .by_sharing = table.flag("by_sharing").value_or(false),
          .when = table.optional_text("when").value_or("")};
}

std::string read_within(const ConfigTable& table) {
  const std::string within = table.optional_text("within").value_or("");
  if (!RE2(within, RE2::Quiet).ok()) {
    table.fail("within", "not a regular expression", R"(write it as '.*/containers/\d+')");
  }
  return within;
}

ShareRule read_share_rule(const ConfigTable& table) {
  table.allow_only(
      {"options", "values", "list", "member", "instead", "within", "pattern", "variable"});
  ShareRule rule{.options = table.has("list") ? Words() : required_texts(table, "options"),
                 .values = static_cast<size_t>(table.integer("values", 1, 4).value_or(1)),
                 .list = table.optional_text("list").value_or(""),
                 .member = table.optional_text("member").value_or(""),
                 .instead = table.table("instead") ? *table.json("instead") : "",
                 .within = read_within(table),
                 .pattern = table.optional_text("pattern").value_or("(.+)"),
                 .is_variable = table.flag("variable").value_or(false)};
  if (table.has("list")) {
    require_pointer(table, "list", rule.list);
  }
  if (!rule.member.empty()) {
    require_pointer(table, "member", "/" + rule.member);
  }
  if (RE2(rule.pattern, RE2::Quiet).NumberOfCapturingGroups() < 1) {
    table.fail("pattern", "not a regular expression with a group", "write it as '^([^:]+):'");
  }
  return rule;
}

/// A file of the fixes' directory. A filter's BPF form is made from the profile of the same name.
fs::path file_beside(const ConfigTable& table, std::string_view key, const fs::path& directory,
                     const std::string& name) {
  const fs::path file = fs::absolute(directory / name);
  const fs::path source =
      file.extension() == ".bpf" ? fs::path(file).replace_extension("json") : file;
  if (std::error_code ignored; !fs::is_regular_file(source, ignored)) {
    table.fail(key, concat("there is no file ", source.native()), "put it beside this file");
  }
  return file;
}

void read_file_edits(const ConfigTable& table, const fs::path& directory, Fix& fix) {
  nlohmann::json merge = nlohmann::json::parse(table.table("merge") ? *table.json("merge") : "{}");
  const auto embed = table.table("embed");
  for (const std::string& pointer : embed ? embed->keys() : Words()) {
    require_pointer(*embed, pointer, pointer);
    const fs::path file = file_beside(*embed, pointer, directory, embed->text(pointer));
    try {
      merge[nlohmann::json::json_pointer(pointer)] =
          nlohmann::json::parse(common::read_user_text(file, ConfigTable::kLargestFile));
    } catch (const nlohmann::json::exception& error) {
      embed->fail(pointer, error.what(), "name a JSON file");
    }
  }
  fix.merge = merge.dump();
  const auto append = table.table("append");
  fix.append = append ? *table.json("append") : "{}";
  for (const std::string& pointer : append ? append->keys() : Words()) {
    require_pointer(*append, pointer, pointer);
  }
  const auto drop = table.table("drop");
  for (const std::string& pointer : drop ? drop->keys() : Words()) {
    require_pointer(*drop, pointer, pointer);
    fix.drop.emplace_back(pointer, drop->texts(pointer));
  }
  fix.within = read_within(table);
  fix.erase = table.texts("erase");
  for (const std::string& pointer : fix.erase) {
    require_pointer(table, "erase", pointer);
  }
}

Fix read_fix(const ConfigTable& table, const fs::path& directory) {
  table.allow_only({"id", "advice", "checks", "remove", "replace", "add_first", "add_last", "wrap",
                    "wrap_inside", "merge", "embed", "append", "erase", "drop", "within",
                    "attach"});
  const auto words = [&](std::string_view key, const std::string& text) {
    try {
      return split_command(text);
    } catch (const common::InputError& error) {
      table.fail(key, error.what(), error.remedy());
    }
  };
  const auto command = [&](std::string_view key) {
    return words(key, table.optional_text(key).value_or(""));
  };
  Fix fix{.id = table.text("id"),
          .advice = one_line(table.text("advice")),
          .checks = required_texts(table, "checks"),
          .add_first = command("add_first"),
          .add_last = command("add_last"),
          .wrap = command("wrap"),
          .wrap_inside = command("wrap_inside")};
  for (const std::string& option : table.texts("remove")) {
    fix.replace.emplace_back(words("remove", option), Words());
  }
  const auto replace = table.table("replace");
  for (const std::string& option : replace ? replace->keys() : Words()) {
    fix.replace.emplace_back(words("replace", option), words("replace", replace->text(option)));
  }
  std::erase_if(fix.replace, [](const auto& each) { return each.first.empty(); });
  read_file_edits(table, directory, fix);
  for (const std::string& name : table.texts("attach")) {
    fix.attach.push_back(file_beside(table, "attach", directory, name));
  }
  return fix;
}

std::vector<fs::path> toml_files_in(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (const auto& entry : fs::directory_iterator(directory, failure)) {
    if (entry.path().extension() == ".toml" && !entry.path().filename().native().starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  if (files.empty()) {
    throw common::InputError(directory.native(), 0,
                             failure ? failure.message() : "holds no file of fixes",
                             "name a directory with .toml files as docs/harden.md describes");
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Knowledge load_knowledge(const std::vector<fs::path>& directories) {
  Knowledge knowledge;
  for (const fs::path& directory : directories) {
    for (const fs::path& file : toml_files_in(directory)) {
      const ConfigTable top = ConfigTable::load(file);
      top.allow_only({"cause", "programs", "subcommands", "file", "options_in", "share", "fix"});
      for (const ConfigTable& table : top.tables("cause")) {
        if (std::ranges::count(knowledge.causes, table.text("id"), &Cause::id) > 0) {
          table.fail("id", "another cause has this id", "choose another");
        }
        knowledge.causes.push_back(read_cause(table));
      }
      Launcher& launcher = knowledge.launchers.emplace_back(Launcher{
          top.texts("programs"), top.texts("subcommands"), top.optional_text("file").value_or(""),
          top.optional_text("options_in").value_or("")});
      if (top.has("options_in")) {
        require_pointer(top, "options_in", launcher.options_in);
      }
      std::ranges::transform(top.tables("share"), std::back_inserter(launcher.shares),
                             read_share_rule);
      for (const ConfigTable& table : top.tables("fix")) {
        launcher.fixes.push_back(read_fix(table, directory));
      }
    }
  }
  return knowledge;
}

bool matches_any(const Words& globs, const std::string& text) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
  });
}

}  // namespace sandproof::findings
