// As much of a Dockerfile as can be had without running it.

#include <re2/re2.h>

#include <algorithm>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"
#include "harness/core/backend/shell_words.h"
#include "harness/core/backend/template.h"
#include "harness/families/containers/images.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using Variables = std::map<std::string, std::string>;

std::string substituted(const std::string& text, const Variables& known) {
  constexpr size_t kLongest = 65'536;
  static const RE2 next(R"((?s)(.*?)\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\}))", RE2::Latin1);
  re2::StringPiece rest(text);
  std::string result;
  for (std::string before, bare, braced, fallback;
       result.size() < kLongest && RE2::Consume(&rest, next, &before, &bare, &braced, &fallback);) {
    const auto found = known.find(bare + braced);
    result += before + (found == known.end() || found->second.empty() ? fallback : found->second);
  }
  return result + std::string(rest);
}

/// In either of the two forms that an instruction may have.
Words listed_or(const std::string& rest, Words otherwise) {
  const Json list = Json::parse(rest, nullptr, false);
  return list.is_array() ? texts_of(list) : std::move(otherwise);
}

Variables assignments_in(const std::string& rest, const Variables& known) {
  const size_t space = rest.find_first_of(" \t");
  if (space != std::string::npos && rest.find('=') > space) {
    return {
        {rest.substr(0, space), substituted(std::string(common::trim(rest.substr(space))), known)}};
  }
  Variables assigned;
  for (const std::string& word : split_command(rest)) {
    const size_t equals = std::min(word.find('='), word.size());
    assigned[word.substr(0, equals)] =
        substituted(word.substr(std::min(equals + 1, word.size())), known);
  }
  return assigned;
}

void copy_into_image(Fitting& fitting, const fs::path& context, const fs::path& directory,
                     Words words) {
  if (std::ranges::any_of(words, [](const auto& word) { return word.starts_with("--from"); })) {
    return;
  }
  std::erase_if(words, [](const std::string& word) { return word.starts_with("--"); });
  for (size_t index = 0; index + 1 < words.size(); ++index) {
    const fs::path source = context / fs::path(words[index]).relative_path();
    fs::path target = (directory / words.back()).lexically_normal();
    std::error_code ignored;
    const bool is_file = fs::is_regular_file(source, ignored);
    const bool is_into = !target.has_filename() || words.size() > 2 ||
                         RE2::FullMatch(target.native(), "/(usr/local/s?bin|opt|etc|tmp)");
    target = is_file && is_into ? target / source.filename() : target;
    if (fs::equivalent(source, fitting.project(), ignored)) {
      continue;
    }
    if (!fitting.copy(source, fitting.tree + target.native()) && is_file &&
        fs::file_size(source, ignored) <= common::ConfigTable::kLargestFile) {
      fitting.cannot_honour(Bearing::logins, "copying " + words[index] + " into the image");
    }
  }
}

/// Start-up commands write there, as whichever user, and volumes take their modes.
void make_directories(const Fitting& fitting, const std::string& line) {
  static const RE2 command(R"(\b(?:mkdir|install -d) +([^;&|]*))");
  static const RE2 path(R"((?:^|\s)["']?((?:/\.?\w[\w.-]*)+))");
  re2::StringPiece rest(line);
  for (re2::StringPiece words; RE2::FindAndConsume(&rest, command, &words);) {
    for (std::string each; RE2::FindAndConsume(&words, path, &each);) {
      // Elsewhere the stand-in has links and this machine's files.
      if (!RE2::PartialMatch(each,
                             "^/(s?bin|lib\\w*|proc|sys|dev|var/run|usr(/s?bin|/lib\\w*|/share|/"
                             "include|$))\\b|^/(etc|var|tmp|usr/local)$")) {
        fitting.write(common::concat("image", each, "/"), "");
      }
    }
  }
}

}  // namespace

std::vector<std::pair<std::string, std::string>> instructions_for(std::string text,
                                                                  const std::string& target) {
  using Stage = std::vector<std::pair<std::string, std::string>>;
  constexpr size_t kMostStages = 200;
  RE2::GlobalReplace(&text, R"((?m)\r|^[ \t]*#.*\n?)", "");
  RE2::GlobalReplace(&text, R"(\\[ \t]*\n+)", "");
  std::map<std::string, Stage> named;
  Stage before_any;
  Stage* stage = &before_any;
  for (const std::string& line : common::split(text, '\n')) {
    std::string name;
    std::string rest;
    if (!RE2::FullMatch(line, R"(\s*([A-Za-z]+)\s+(.*?)\s*)", &name, &rest)) {
      continue;
    }
    name = common::lowercase(name);
    std::string parent;
    std::string own;
    if (name != "from" || named.size() >= kMostStages ||
        !RE2::FullMatch(common::lowercase(rest), R"((?:--\S+\s+)*(\S+)(?:\s+as\s+(\S+))?)", &parent,
                        &own)) {
      stage->emplace_back(name, rest);
      continue;
    }
    Stage inherited = named.contains(parent) ? named.at(parent) : before_any;
    stage = &(named[own] = std::move(inherited));
  }
  const auto wanted = named.find(common::lowercase(target));
  return target.empty() || wanted == named.end() ? *stage : wanted->second;
}

void Images::read_dockerfile(const Build& build, Image& image) {
  Variables known;
  fs::path directory = "/";
  const std::string text = common::read_user_text(build.file, common::ConfigTable::kLargestFile);
  for (const auto& [name, rest] : instructions_for(text, build.target)) {
    if (name == "arg" || name == "env") {
      for (const auto& [key, value] : assignments_in(rest, known)) {
        const bool is_given = name == "arg" && build.arguments.contains(key);
        known[key] = is_given ? text_of(build.arguments.at(key)) : value;
        // The stand-in's programs are where they are.
        if (name == "env" && key != "PATH" && key != "SHELL") {
          image.environment[key] = known[key];
        }
      }
    } else if (name == "user") {
      image.user = common::replace_all(substituted(rest, known), "\"", "");
    } else if (name == "workdir") {
      directory /= common::replace_all(substituted(rest, known), "\"", "");
    } else if (name == "run") {
      make_directories(fitting_, substituted(rest, known));
    } else if (name == "copy" || name == "add") {
      const std::string line = substituted(rest, known);
      copy_into_image(fitting_, build.context, directory,
                      listed_or(line, common::split(common::replace_all(line, "\"", ""), ' ')));
    } else if (name == "entrypoint" || name == "cmd") {
      (name == "cmd" ? image.command : image.entrypoint) = listed_or(rest, {"sh", "-c", rest});
    }
  }
  add_user(image.user);
}

}  // namespace sandproof::containers
