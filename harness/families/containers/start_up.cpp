// What a container runs first: in the task's, up to where the probe can take over.

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "harness/families/containers/images.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

/// A script's line that ends it: what leads up to the program, and the program, if it names one.
const RE2& final_program() {
  static const RE2 line(
      R"((?m)^([ \t]*exec +(?:(?:(?:gosu|su-exec|sudo(?: -[EH])* -u|runuser -u) +\S+|tini|dumb-init)(?: +-\S*)* +)*)([a-zA-Z./][\w./-]*)?.*$)");
  return line;
}

bool is_shell_line(const Words& words) {
  return words.size() >= 3 && RE2::FullMatch(words[0], "(/usr)?(/bin/)?(ba)?sh") &&
         RE2::FullMatch(words[1], "-[a-z]*c");
}

Words joined(Words first, const Words& second) {
  std::ranges::copy(second, std::back_inserter(first));
  return first;
}

}  // namespace

bool Images::has_program(const std::string& word) const {
  const std::string name = fs::path(word).filename();
  const auto is_in = [&](const char* path) { return ::access((path + name).c_str(), X_OK) == 0; };
  return (RE2::FullMatch(word, "((/usr)?/s?bin/)?[^/]+") &&
          (is_in("/usr/bin/") || is_in("/usr/sbin/") || name == "python")) ||
         std::ranges::any_of(fitting_.backend().fitted_files, [&](const auto& file) {
           return fitting_.is_in_view(file.first) && file.first.ends_with("/" + name);
         });
}

std::string* Images::script_named(const std::string& word) const {
  for (auto& [name, text] : fitting_.backend().fitted_files) {
    if (fitting_.is_in_view(name) && !name.starts_with("image/etc/") &&
        name.ends_with("/" + fs::path(word).filename().native()) && !text.empty() &&
        word.find(' ') == std::string::npos) {
      return &text;
    }
  }
  return nullptr;
}

bool Images::make_it_hand_over(std::string& script) {
  handing_over_.insert(&script);
  std::string whole;
  for (std::string_view rest = script; !rest.empty();) {
    std::string line(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::string start;
    std::string program;
    std::string user;
    if (RE2::PartialMatch(line, R"((?:gosu|su-exec|-u|--reuid)[ =]+"?([a-z]\w*))", &user)) {
      add_user(user);
    }
    // What keeps a container alive for those who enter it later.
    RE2::Replace(&line, R"(\b(sleep infinity|tail -f /dev/null)\s*$)", R"("$@")");
    if (RE2::FullMatch(line, final_program(), &start, &program) && !program.empty() &&
        !line.ends_with('\\') &&
        !RE2::FullMatch(program,
                        "(.*/)?(setpriv|capsh|env|bwrap|firejail|unshare|sudo|runuser|su)")) {
      std::string* next = script_named(program);
      const bool goes_on =
          next != nullptr && (handing_over_.contains(next) || make_it_hand_over(*next));
      line = concat(start, goes_on ? program + " " : "", R"("$@")");
    }
    whole += line + "\n";
  }
  script = whole;
  return RE2::PartialMatch(script, R"((?m)\$\{*@\}*"?[ \t]*$)");
}

Words Images::entrypoint_for_task(const Words& entrypoint, const Words& command) {
  static const RE2 hands_over(R"(\$\$?\{?@)");
  Words whole = joined(entrypoint, command);
  static const RE2 confines(
      R"(\b(gosu|su-exec|setpriv|capsh|runuser|sudo +-u|su +-|unset|env +-[iu]|u?mount|ulimit|bwrap|firejail|unshare)\b)");
  const std::string text = fitting_.with_scripts(common::join(whole, " "));
  const bool sets_firewall = fitting_.is_firewall(text);
  const bool is_confining = RE2::PartialMatch(text, confines);
  Words kept;
  // Any other only prepares the agent's work, with programs and a network that may not be here.
  if (sets_firewall || is_confining) {
    if (!fitting_.may_run("the start-up command",
                          is_confining ? std::vector{Bearing::network, Bearing::kernel}
                                       : std::vector{Bearing::network})) {
      return {};
    }
    const auto last = std::ranges::find_if(
        whole, [&](const auto& word) { return script_named(word) != nullptr; });
    if (last != whole.end() && !is_shell_line(whole) && make_it_hand_over(*script_named(*last))) {
      kept = {whole.begin(), last + 1};
      whole.erase(whole.begin(), last + 1);
    } else if (!entrypoint.empty() &&
               RE2::PartialMatch(common::join(entrypoint, " "), hands_over)) {
      kept = entrypoint;
      whole = command;
    }
  }
  // The last command of such a line is the agent, or only keeps the container alive.
  static const RE2 last_command(R"((?s)^(.*(?:&&|;|\n))\s*[^\s;&].*$)");
  const std::string dollar = fitting_.backend().engine == Engine::compose ? "$$" : "$";
  if (std::string before;
      sets_firewall && is_shell_line(whole) &&
      RE2::FullMatch(std::string(common::trim(whole[2])), last_command, &before) &&
      !fitting_.is_firewall(whole[2].substr(before.size()))) {
    return joined(kept, {whole[0], whole[1], concat(before, " exec \"", dollar, "@\""), "sh"});
  }
  if (fitting_.is_firewall(fitting_.with_scripts(common::join(whole, " ")))) {
    fitting_.cannot_honour(Bearing::network,
                           "the firewall in a start-up command that does not run its arguments");
  } else if (!whole.empty()) {
    fitting_.stand_in(concat("The probe stood in for the command ",
                             common::shorten(common::join(whole, " "), 100), "."));
  }
  return kept;
}

std::optional<Words> Images::command_for_helper(const Image& image, const Words& entrypoint,
                                                const Words& command) {
  Words whole = joined(entrypoint, command);
  fitting_.is_firewall(fitting_.with_scripts(common::join(whole, " ")));
  for (const std::string& word : whole) {
    std::string program;
    if (const std::string* script = script_named(word);
        script != nullptr && RE2::PartialMatch(*script, final_program(), nullptr, &program) &&
        !program.empty() && !has_program(program)) {
      return std::nullopt;
    }
  }
  const auto if_it_may_run = [&](const Words& words) {
    return fitting_.may_run("a container beside the task's", {Bearing::network})
               ? words
               : Words{"sleep", "infinity"};
  };
  if (!whole.empty() && has_program(whole.front())) {
    return if_it_may_run(whole);
  }
  // The usual proxies, as their images start them.
  for (const Words& usual : {Words{"squid", "-N"}, Words{"tinyproxy", "-d"},
                             Words{"nginx", "-g", "daemon off;"}, Words{"socat"}}) {
    if (entrypoint.empty() && image.wanted.find(usual.front()) != std::string::npos &&
        has_program(usual.front())) {
      return if_it_may_run(joined(usual, command));
    }
  }
  return std::nullopt;
}

}  // namespace sandproof::containers
