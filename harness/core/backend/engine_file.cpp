#include "harness/core/backend/engine_file.h"

#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"

namespace sandproof {
namespace {

using EngineValue = nlohmann::ordered_json;

class YamlReader {
 public:
  YamlReader(const std::string& name, Engine engine) : name_(name), engine_(engine) {}

  EngineValue read(const YAML::Node& node, int depth = 0) {
    if (depth > kDeepestEngineNesting || ++values_ > kMostEngineValues) {
      fail(node, "with its aliases, it is nested more than 32 deep or has over 200,000 values",
           "give the file that the engine itself reads");
    }
    count_text(node);
    if (node.IsMap()) {
      return read_map(node, depth);
    }
    if (!node.IsSequence()) {
      return node.IsScalar() ? read_scalar(node) : EngineValue();
    }
    EngineValue list = EngineValue::array();
    for (const YAML::Node& item : node) {
      list.push_back(read(item, depth + 1));
    }
    return list;
  }

 private:
  [[noreturn]] void fail(const YAML::Node& node, const std::string& cause,
                         const std::string& remedy) const {
    throw common::InputError(name_, node.Mark().line + 1, cause, remedy);
  }

  void count_text(const YAML::Node& node) {
    text_size_ += node.Scalar().size();
    if (text_size_ > 16 * common::ConfigTable::kLargestFile) {
      fail(node, "with its aliases, it has over 16 MiB of text",
           "give the file that the engine itself reads");
    }
  }

  /// A fraction stays text, which both tools take wherever they take one.
  [[nodiscard]] EngineValue read_scalar(const YAML::Node& node) const {
    const std::string& text = node.Scalar();
    if (node.Tag() != "?") {
      return text;
    }
    // Kubernetes reads the older YAML, which has more words for these.
    const bool is_older = engine_ == Engine::kubernetes;
    if (RE2::FullMatch(text, "true|True|TRUE") ||
        (is_older && RE2::FullMatch(text, "y|Y|yes|Yes|YES|on|On|ON"))) {
      return true;
    }
    if (RE2::FullMatch(text, "false|False|FALSE") ||
        (is_older && RE2::FullMatch(text, "n|N|no|No|NO|off|Off|OFF"))) {
      return false;
    }
    int64_t number = 0;
    return RE2::FullMatch(text, R"(([-+]?(?:\d+|0x[0-9a-fA-F]+)))", RE2::CRadix(&number)) ||
                   RE2::FullMatch(text, "0o([0-7]+)", RE2::Octal(&number))
               ? EngineValue(number)
               : EngineValue(text);
  }

  EngineValue read_map(const YAML::Node& node, int depth) {
    EngineValue map = EngineValue::object();
    EngineValue inherited = EngineValue::array();
    for (const auto& member : node) {
      const std::string& key = member.first.Scalar();
      count_text(member.first);
      if (!member.first.IsScalar()) {
        fail(member.first, "a key is no plain text", "if this is a template, render it first");
      }
      if (map.contains(key)) {
        fail(member.first, "the key \"" + common::shorten(key, 80) + "\" is there twice",
             "remove one");
      }
      EngineValue value = read(member.second, depth + 1);
      if (key == "<<") {
        value = value.is_array() ? value : EngineValue::array({value});
        inherited.insert(inherited.end(), value.begin(), value.end());
      } else {
        map[key] = std::move(value);
      }
    }
    for (const EngineValue& other : inherited) {
      if (!other.is_object()) {
        fail(node, "\"<<\" names something that is no mapping", "give it a mapping's alias");
      }
      for (const auto& member : other.items()) {
        map.emplace(member.key(), EngineValue(member.value()));
      }
    }
    return map;
  }

  const std::string& name_;
  Engine engine_;
  size_t values_ = 0;
  size_t text_size_ = 0;
};

/// At a stray comma, yaml-cpp finds one empty document after another until memory runs out.
class YamlProgress : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == std::exchange(position_, mark.pos)) {
      throw YAML::ParserException(mark, "a stray character");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

 private:
  int position_ = -1;
};

std::vector<YAML::Node> yaml_documents(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (YamlProgress progress; parser.HandleNextDocument(progress);) {
  }
  return YAML::LoadAll(text);
}

EngineValue parse_yaml(const std::string& text, const std::string& name, Engine engine) {
  EngineValue documents = EngineValue::array();
  try {
    YamlReader reader(name, engine);
    for (const YAML::Node& node : yaml_documents(text)) {
      if (!node.IsNull()) {
        documents.push_back(reader.read(node));
      }
    }
  } catch (const YAML::Exception& error) {
    throw common::InputError(name, error.mark.line + 1, "not YAML: " + error.msg,
                             "mend that line; YAML has no tabs for indents, no-break spaces or ``` "
                             "fences, and ends lines with LF");
  }
  if (documents.empty() || !std::all_of(documents.begin(), documents.end(),
                                        [](const EngineValue& each) { return each.is_object(); })) {
    throw common::InputError(name, 0, "it is empty, or holds something else than mappings",
                             "give the file that the engine itself reads");
  }
  if (engine == Engine::kubernetes) {
    return {{"apiVersion", "v1"}, {"kind", "List"}, {"items", documents}};
  }
  EngineValue whole;
  for (const EngineValue& document : documents) {
    merge_engine_files(whole, document);
  }
  return whole;
}

EngineValue parse_commented_json(std::string text, const std::string& name) {
  const std::string comment = R"(//[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)";
  static const RE2 final_comma(
      R"(("(?:[^"\\]|\\.)*"|)" + comment + R"()|,((?:\s|)" + comment + R"()*[\]}]))", RE2::Latin1);
  RE2::GlobalReplace(&text, final_comma, "\\1\\2");
  const auto within_depth = [&](int depth, EngineValue::parse_event_t, EngineValue&) {
    if (depth > kDeepestEngineNesting) {
      throw common::InputError(name, 0, "it is nested more than 32 deep", "give devcontainer.json");
    }
    return true;
  };
  try {
    if (EngineValue value = EngineValue::parse(text, within_depth, true, true); value.is_object()) {
      return value;
    }
  } catch (const EngineValue::parse_error& error) {
    const std::string_view before = std::string_view(text).substr(0, error.byte - 1);
    std::string cause = error.what();
    RE2::Replace(&cause, R"(^.*?column \d+: )", "");
    throw common::InputError(name, std::ranges::count(before, '\n') + 1,
                             "not JSON: " + common::shorten(cause, 200), "mend that line");
  }
  throw common::InputError(name, 0, "it holds no object", "give devcontainer.json");
}

}  // namespace

void merge_engine_files(EngineValue& whole, const EngineValue& later) {
  if (whole.is_array() && later.is_array()) {
    whole.insert(whole.end(), later.begin(), later.end());
  } else if (whole.is_object() && later.is_object()) {
    for (const auto& member : later.items()) {
      if (member.key() == "command" || member.key() == "entrypoint") {
        whole.erase(member.key());
      }
      merge_engine_files(whole[member.key()], member.value());
    }
  } else {
    whole = later;
  }
}

EngineValue parse_engine_file(const std::string& text, const std::string& name, Engine engine) {
  try {
    EngineValue value = engine == Engine::devcontainer ? parse_commented_json(text, name)
                                                       : parse_yaml(text, name, engine);
    // Which refuses what is not UTF-8.
    static_cast<void>(value.dump());
    return value;
  } catch (const EngineValue::exception& error) {
    throw common::InputError(name, 0, error.what(), "save it as UTF-8, with numbers in range");
  }
}

EngineValue load_engine_file(const std::filesystem::path& file, Engine engine) {
  return parse_engine_file(common::read_user_text(file, common::ConfigTable::kLargestFile),
                           file.native(), engine);
}

}  // namespace sandproof
