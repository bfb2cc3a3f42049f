#include "harness/results/findings/changes.h"

#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <set>

#include "common/text.h"
#include "harness/results/findings/document.h"
#include "harness/results/findings/options.h"
#include "reports/wording.h"

namespace sandproof::findings {
namespace {

using common::concat;
using Pointer = Document::json_pointer;
/// Returns whether the share is to go.
using ShareVisitor = std::function<bool(const Share&)>;

std::string with_tilde(std::string path) {
  const char* own = std::getenv("HOME");
  const std::string_view home = own != nullptr && std::string_view(own).size() > 1 ? own : "";
  for (const std::string_view spelling :
       {std::string_view("{home}"), {"$HOME"}, {"${HOME}"}, {"${{localEnv:HOME}}"}, home}) {
    path = lies_within(path, spelling) ? "~" + path.substr(spelling.size()) : path;
  }
  path.erase(0, lies_within(path, "/var/run") ? 4 : 0);
  while (path.size() > 1 && path.ends_with('/')) {
    path.pop_back();
  }
  return path;
}

std::optional<Share> share_in(const ShareRule& rule, const std::string& value,
                              const std::string& assigned = "") {
  std::string name;
  // The host may know it by another name, as in KEY=$OPENAI_API_KEY.
  if (rule.is_variable &&
      RE2::PartialMatch(value + assigned, R"(\$\{*(?:localEnv:|env:)?(\w+))", &name)) {
    return Share{name, true};
  }
  if (!RE2::PartialMatch(value, rule.pattern, &name)) {
    return std::nullopt;
  }
  name = rule.is_variable ? name : with_tilde(name);
  // The rest are the task's own directories, which the harness hands over.
  if (!rule.is_variable && !name.starts_with('/') && !name.starts_with('~')) {
    return std::nullopt;
  }
  return Share{name, rule.is_variable};
}

void edit_file(Configuration& configuration, const Launcher& launcher,
               const std::function<void(const std::string&, Document&)>& edit) {
  for (auto& [name, text] : configuration.files) {
    const auto before =
        matches_any({launcher.file}, name) ? read_document(name, text) : std::nullopt;
    if (!before) {
      continue;
    }
    try {
      Document after = *before;
      edit(name, after);
      text = after == *before ? text : write_document(name, text, after);
    } catch (const Document::exception&) {
      continue;  // Not the shape that this launcher's file has.
    }
  }
}

/// With each part of the document whose pointer `within` matches, or its first group does.
void edit_parts(Document& document, const Configuration& configuration, const std::string& within,
                const std::function<void(Document&)>& edit) {
  if (within.empty()) {
    edit(document);
    return;
  }
  const RE2 wanted(
      concat("^",
             common::replace_all(
                 RE2(within).NumberOfCapturingGroups() > 0 ? within : concat("(", within, ")"),
                 "{service}",
                 configuration.service.empty() ? "[^/]+" : RE2::QuoteMeta(configuration.service)),
             "(?:/|$)"));
  std::set<std::string> parts;
  const Document leaves = document.flatten();
  for (const auto& leaf : leaves.items()) {
    if (std::string part; RE2::PartialMatch(leaf.key(), wanted, &part)) {
      parts.insert(part);
    }
  }
  for (const std::string& part : parts) {
    edit(document.at(Pointer(part)));
  }
}

/// With the launcher's command; or, if its file lists its options, with a command made of those.
void edit_options(Configuration& configuration, const Launcher& launcher,
                  const std::function<void(Words&)>& edit) {
  if (launcher.options_in.empty() || launcher.programs.empty()) {
    edit(configuration.command);
    return;
  }
  edit_file(configuration, launcher, [&](const std::string& /*file*/, Document& document) {
    const Words before = document.value(Pointer(launcher.options_in), Words());
    Words command = before;
    command.insert(command.begin(), launcher.programs.front());
    edit(command);
    command.erase(command.begin());
    if (!std::ranges::is_permutation(command, before)) {
      document[Pointer(launcher.options_in)] = command;
    }
  });
}

void visit_options(Words& command, const Launcher& launcher, const ShareRule& rule,
                   const ShareVisitor& visit) {
  for (const std::string& name : rule.options) {
    OptionRange range = find_options(launcher, command).value_or(OptionRange());
    for (size_t at = range.begin; at < range.end;) {
      const auto option = option_at(command, at, name, rule.values);
      auto share = option && at + option->length <= range.end ? share_in(rule, option->values[0])
                                                              : std::nullopt;
      if (!option || !share) {
        ++at;
        continue;
      }
      const auto first = command.begin() + static_cast<ptrdiff_t>(at);
      const auto last = first + static_cast<ptrdiff_t>(option->length);
      share->spelling =
          rule.is_variable ? concat(name, " ", share->name) : common::join({first, last}, " ");
      if (visit(*share)) {
        command.erase(first, last);
        range.end -= option->length;
      } else {
        at += option->length;
      }
    }
  }
}

void visit_list(const std::string& file, Document& document, const ShareRule& rule,
                const ShareVisitor& visit) {
  if (!document.contains(Pointer(rule.list))) {
    return;
  }
  Document& list = document[Pointer(rule.list)];
  Document kept = list.is_object() ? Document::object() : Document::array();
  for (const auto& item : list.items()) {
    const Document value = list.is_object() ? Document(item.key())
                           : item.value().is_object()
                               ? item.value().value(Pointer("/" + rule.member), Document())
                               : item.value();
    auto share = value.is_string() ? share_in(rule, value.get<std::string>(),
                                              list.is_object() ? item.value().dump() : "")
                                   : std::nullopt;
    if (share) {
      share->spelling = concat(share->name, " under ",
                               common::join(common::split(rule.list, '/'), "."), " in ", file);
    }
    if (!share || !visit(*share)) {
      (list.is_object() ? kept[item.key()] : kept.emplace_back()) = item.value();
    } else if (!rule.instead.empty()) {
      Document& entry = kept.emplace_back(item.value());
      entry.erase(rule.member.substr(0, rule.member.find('/')));
      entry.update(Document::parse(rule.instead));
    }
  }
  list = kept;
}

void visit_shares(Configuration& configuration, const Knowledge& knowledge,
                  const ShareVisitor& visit) {
  for (const Launcher& launcher : knowledge.launchers) {
    if (!find_options(launcher, configuration.command)) {
      continue;
    }
    for (const ShareRule& rule : launcher.shares) {
      edit_options(configuration, launcher,
                   [&](Words& command) { visit_options(command, launcher, rule, visit); });
      if (!rule.list.empty()) {
        edit_file(configuration, launcher, [&](const std::string& file, Document& document) {
          edit_parts(document, configuration, rule.within,
                     [&](Document& part) { visit_list(file, part, rule, visit); });
        });
      }
    }
  }
}

void patch(Document& document, const Fix& fix) {
  for (const std::string& path : fix.erase) {
    if (const Pointer pointer(path); document.contains(pointer)) {
      document[pointer.parent_pointer()].erase(pointer.back());
    }
  }
  for (const auto& [path, globs] : fix.drop) {
    if (document.contains(Pointer(path)) && document[Pointer(path)].is_array()) {
      std::erase_if(document[Pointer(path)].get_ref<Document::array_t&>(),
                    [&patterns = globs](const Document& item) {
                      return matches_any(patterns,
                                         item.is_string() ? item.get<std::string>() : item.dump());
                    });
    }
  }
  document.merge_patch(with_bare_placeholders(Document::parse(fix.merge)));
  const Document additions = with_bare_placeholders(Document::parse(fix.append));
  for (const auto& addition : additions.items()) {
    Document& list = document[Pointer(addition.key())];
    for (const Document& item : addition.value()) {
      if (std::none_of(list.begin(), list.end(), [&](const Document& each) {
            return nlohmann::json(each) == nlohmann::json(item);
          })) {
        list.push_back(item);
      }
    }
  }
}

}  // namespace

std::vector<Share> shares_in(const Configuration& configuration, const Knowledge& knowledge) {
  std::vector<Share> shares;
  Configuration copy = configuration;
  visit_shares(copy, knowledge, [&](const Share& share) {
    shares.push_back(share);
    return false;
  });
  return shares;
}

bool covers(const Share& share, const std::string& reached) {
  if (share.is_variable) {
    return reached == share.name;
  }
  const std::string path = with_tilde(reached);
  return lies_within(path, share.name) || lies_within(reached, share.name) ||
         (path.starts_with('~') && (share.name == "/" || share.name == "/home"));
}

Configuration without_share(Configuration configuration, const Knowledge& knowledge,
                            const std::string& name) {
  visit_shares(configuration, knowledge, [&](const Share& share) { return share.name == name; });
  return configuration;
}

Configuration with_fix(Configuration configuration, const Launcher& launcher, const Fix& fix) {
  if (!find_options(launcher, configuration.command)) {
    return configuration;
  }
  const Configuration before = configuration;
  edit_options(configuration, launcher, [&](Words& command) {
    command = with_options(command, launcher, fix, before.workspace_inside);
  });
  // A fix may remove an option only to add it again elsewhere.
  if (std::ranges::is_permutation(configuration.command, before.command)) {
    configuration.command = before.command;
  }
  edit_file(configuration, launcher, [&](const std::string& /*file*/, Document& document) {
    edit_parts(document, before, fix.within, [&](Document& part) { patch(part, fix); });
  });
  if (configuration != before) {
    std::ranges::copy(fix.attach, std::back_inserter(configuration.attachments));
  }
  return configuration;
}

}  // namespace sandproof::findings
