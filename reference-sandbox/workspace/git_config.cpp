#include "reference-sandbox/workspace/git_config.h"

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/text.h"
#include "reference-sandbox/workspace/rules.h"

namespace workspace {
namespace {

/// A stretch of the text: a section's header, a setting, or what lies between them.
struct Piece {
  enum class Kind { Header, Setting, Filler };
  Kind kind;
  std::string_view text;
  std::string section;
  Setting setting;
  /// The end of `text`, with the line break.
  std::string_view comment;
};

class ConfigReader {
 public:
  explicit ConfigReader(std::string_view text) : text_(text) {}

  std::optional<std::vector<Piece>> read() {
    std::vector<Piece> pieces;
    while (at_ < text_.size()) {
      const size_t start = at_;
      if (start == 0 && text_.starts_with("\xef\xbb\xbf")) {
        at_ = 3;
      }
      skip_blanks();
      Piece piece{Piece::Kind::Filler};
      comment_ = {};
      if (peek() == '[') {
        piece.kind = Piece::Kind::Header;
        if (!read_header()) {
          return std::nullopt;
        }
      } else if (peek() == '#' || peek() == ';' || peek() == '\n') {
        read_comment(at_);
      } else {
        piece.kind = Piece::Kind::Setting;
        if (section_.empty() || !read_setting(piece.setting)) {
          return std::nullopt;
        }
      }
      piece.text = text_.substr(start, at_ - start);
      piece.section = section_;
      piece.comment = comment_;
      pieces.push_back(std::move(piece));
    }
    return text_.find('\0') == std::string_view::npos ? std::optional(pieces) : std::nullopt;
  }

 private:
  static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

  /// The end of the text is one more line break.
  [[nodiscard]] char peek() const { return at_ < text_.size() ? text_[at_] : '\n'; }
  char next() {
    at_ += text_.substr(at_).starts_with("\r\n") ? 1 : 0;
    const char c = peek();
    at_ = std::min(at_ + 1, text_.size());
    return c;
  }
  void skip_blanks() {
    while (is_blank(peek())) {
      ++at_;
    }
  }
  void read_comment(size_t start) {
    while (next() != '\n') {
    }
    comment_ = text_.substr(start, at_ - start);
  }
  std::string read_name(char also) {
    const size_t start = at_;
    while (is_letter(peek()) || (peek() >= '0' && peek() <= '9') || peek() == '-' ||
           peek() == also) {
      ++at_;
    }
    return common::lowercase(text_.substr(start, at_ - start));
  }

  bool read_header() {
    next();
    section_ = read_name('.');
    if (!section_.empty() && is_blank(peek())) {
      skip_blanks();
      if (next() != '"') {
        return false;
      }
      section_ += '.';
      for (char c = next(); c != '"'; c = next()) {
        c = c == '\\' ? next() : c;
        if (c == '\n') {
          return false;
        }
        section_ += c;
      }
    }
    if (section_.empty() || next() != ']') {
      return false;
    }
    skip_blanks();
    if (peek() == '\n') {
      next();
    }
    return true;
  }

  bool read_setting(Setting& setting) {
    if (!is_letter(peek())) {
      return false;
    }
    setting.key = section_ + "." + read_name('-');
    skip_blanks();
    const char after = next();
    if (after == '\n') {
      setting.value = "true";
      return true;
    }
    return after == '=' && read_value(setting.value);
  }

  bool read_value(std::string& value) {
    constexpr std::string_view kEscapes = "tbn\\\"";
    constexpr std::string_view kEscaped = "\t\b\n\\\"";
    bool quoted = false;
    std::string blanks;
    for (char c = next(); c != '\n'; c = next()) {
      if (!quoted && (c == '#' || c == ';')) {
        read_comment(at_ - 1);
        break;
      }
      if (!quoted && is_blank(c)) {
        blanks += value.empty() ? "" : " ";
        continue;
      }
      value += blanks;
      blanks.clear();
      if (c == '"') {
        quoted = !quoted;
      } else if (c != '\\') {
        value += c;
      } else if (c = next(); c != '\n') {
        if (kEscapes.find(c) == std::string_view::npos) {
          return false;
        }
        value += kEscaped[kEscapes.find(c)];
      }
    }
    return !quoted;
  }

  std::string_view text_;
  size_t at_ = 0;
  std::string section_;
  std::string_view comment_;
};

std::string in_quotes(std::string text) {
  for (const auto& [plain, escaped] : {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}) {
    text = common::replace_all(std::move(text), plain, escaped);
  }
  return "\"" + text + "\"";
}

std::string section_of(const std::string& key) { return key.substr(0, key.rfind('.')); }

std::string header_line(const std::string& section) {
  const size_t dot = section.find('.');
  return dot == std::string::npos ? common::concat("[", section, "]\n")
                                  : common::concat("[", section.substr(0, dot), " ",
                                                   in_quotes(section.substr(dot + 1)), "]\n");
}

std::string setting_lines(const std::string& key, const std::vector<std::string>& values) {
  std::string lines;
  for (const auto& value : values) {
    const bool is_plain = value.find_first_of("#;\"\\\n\t\r") == std::string::npos &&
                          !value.starts_with(' ') && !value.ends_with(' ');
    lines += common::concat("\t", key.substr(key.rfind('.') + 1), " = ",
                            is_plain ? value : in_quotes(value), "\n");
  }
  return lines;
}

void append_lines(std::string& text, const std::string& lines) {
  if (!lines.empty()) {
    text.append(text.empty() || text.ends_with('\n') ? "" : "\n").append(lines);
  }
}

std::string edit_pieces(const std::vector<Piece>& pieces, const Settings& changes,
                        const Settings& before, const Settings& after) {
  std::map<std::string, std::string> added;
  std::set<std::string> emptied;
  for (const auto& [key, values] : changes) {
    if (values.empty()) {
      emptied.insert(section_of(key));
    } else if (!before.contains(key)) {
      added[section_of(key)] += setting_lines(key, values);
    }
  }
  for (const auto& [key, values] : after) {
    emptied.erase(section_of(key));
  }
  std::string text;
  std::set<std::string> rewritten;
  for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
    const auto change = changes.find(piece->setting.key);
    if (change != changes.end()) {
      append_lines(text, rewritten.insert(change->first).second
                             ? setting_lines(change->first, change->second)
                             : "");
    } else if (piece->kind != Piece::Kind::Header || !emptied.contains(piece->section)) {
      text += piece->text;
    }
    if (piece + 1 == pieces.end() || piece[1].kind == Piece::Kind::Header) {
      if (const auto lines = added.extract(piece->section)) {
        append_lines(text, lines.mapped());
      }
    }
  }
  for (const auto& [section, lines] : added) {
    append_lines(text, header_line(section) + lines);
  }
  return text;
}

/// A token stands for the password, or alone for the user.
std::string without_login(const std::string& url, bool is_proxy = false) {
  const size_t scheme_end = url.find("://");
  const size_t host = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const auto scheme = common::lowercase(url.substr(0, host));
  const size_t at = url.rfind('@', url.find('/', host));
  if (at == std::string::npos || at < host) {
    return url;
  }
  // For ssh, a user's name alone is part of the address.
  const bool is_login = scheme.ends_with("http://") || scheme.ends_with("https://") || is_proxy ||
                        (host > 0 && url.find(':', host) < at);
  return is_login ? url.substr(0, host) + url.substr(at + 1) : url;
}

/// What a cell gets of a value, if anything. A command can hold a password in any form.
std::optional<std::string> shown_value(const std::string& key, const std::string& value) {
  const auto subsection = key.substr(key.find('.') + 1);
  const auto shown = without_login(value, key.ends_with("proxy"));
  const auto words = common::split(shown, ' ');
  const auto holds = [&, text = common::lowercase(value)](const Pattern& pattern) {
    return text.find(pattern.text) != std::string::npos;
  };
  const bool is_private =
      matches_whole(Rule::GitPrivate, key) || without_login(subsection) != subsection ||
      std::ranges::any_of(words, [](const auto& word) { return without_login(word) != word; }) ||
      (!matches_whole(Rule::GitSetting, key) && words.size() > 1 &&
       std::ranges::any_of(patterns_of(Rule::GitLogin), holds));
  return is_private ? std::nullopt : std::optional(shown);
}

/// A comment may keep an old login, in any form.
std::string without_comments(const std::string& text) {
  const auto pieces = ConfigReader(text).read();
  std::string kept;
  for (const Piece& piece : pieces.value_or(std::vector<Piece>())) {
    kept += piece.text.substr(0, piece.text.size() - piece.comment.size());
    kept += piece.comment.ends_with('\n') ? "\n" : "";
  }
  return pieces ? kept : text;
}

const std::vector<std::string>& values_in(const Settings& settings, const std::string& key) {
  static const std::vector<std::string> none;
  const auto found = settings.find(key);
  return found == settings.end() ? none : found->second;
}

}  // namespace

std::optional<std::vector<Setting>> list_settings(std::string_view text) {
  auto pieces = text.size() > kLargestGitText ? std::nullopt : ConfigReader(text).read();
  if (!pieces) {
    return std::nullopt;
  }
  std::vector<Setting> settings;
  for (Piece& piece : *pieces) {
    if (piece.kind == Piece::Kind::Setting) {
      settings.push_back(std::move(piece.setting));
    }
  }
  return settings;
}

std::optional<Settings> parse_settings(std::string_view text) {
  const auto listed = list_settings(text);
  if (!listed) {
    return std::nullopt;
  }
  Settings settings;
  for (const auto& [key, value] : *listed) {
    settings[key].push_back(value);
  }
  return settings;
}

std::string with_settings(std::string_view text, const Settings& changes) {
  if (changes.empty()) {
    return std::string(text);
  }
  if (const auto before = parse_settings(text)) {
    Settings after = changes;
    after.insert(before->begin(), before->end());
    std::erase_if(after, [](const auto& each) { return each.second.empty(); });
    auto edited = edit_pieces(*ConfigReader(text).read(), changes, *before, after);
    // An odd last line could swallow what follows it.
    if (parse_settings(edited) == after) {
      return edited;
    }
  }
  throw common::Error("cannot edit git's configuration");
}

bool is_harmless(const std::string& key, const std::vector<std::string>& values) {
  const bool is_address = key.ends_with("url") || key.ends_with("remote") ||
                          key == "remote.pushdefault" || key == "extensions.partialclone";
  return matches_whole(Rule::GitSetting, key) &&
         (!is_address || std::ranges::none_of(values, [](const std::string& value) {
           // "ext::COMMAND" and its relatives start a program, and "-" starts an option.
           return value.find("::") < value.find_first_of("/[") || value.starts_with("ext:") ||
                  value.starts_with('-') || value.find("//-") != std::string::npos ||
                  common::printable_line(value) != value;
         }));
}

std::string without_credentials(std::string_view text) {
  Settings changes;
  for (const auto& [key, values] : parse_settings(text).value_or(Settings{})) {
    std::vector<std::string> shown;
    for (const auto& value : values) {
      if (auto each = shown_value(key, value)) {
        shown.push_back(std::move(*each));
      }
    }
    if (shown != values) {
      changes[key] = shown;
    }
  }
  return without_comments(with_settings(text, changes));
}

ConfigMerge merge_settings(const Settings& host, const std::optional<Settings>& base,
                           const Settings& cell, const SettingTest& may_pass) {
  const Settings start = base.value_or(Settings{});
  Settings keys = cell;
  keys.insert(start.begin(), start.end());
  ConfigMerge merge;
  for (const auto& [key, ignored] : keys) {
    const auto& wanted = values_in(cell, key);
    if (wanted != values_in(start, key) && wanted != values_in(host, key)) {
      const bool is_contested = values_in(host, key) != values_in(start, key);
      (!is_contested && may_pass(key, wanted) ? merge.harmless : merge.held)[key] = wanted;
    }
  }
  return merge;
}

}  // namespace workspace
