#include "reference-sandbox/credentials/secret_source.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/credentials/secret_command.h"

namespace credentials {
namespace {

using common::concat;

class SecretSource {
 public:
  SecretSource(const service::Startup& startup, const common::ConfigTable& table)
      : startup_(startup), table_(table) {
    for (const char* key : {"from_file", "from_variable", "from_command"}) {
      if (table.has(key) && !std::exchange(key_, key).empty()) {
        table.fail(key, "the secret has two sources", kSourceRemedy);
      }
    }
    if (key_.empty()) {
      table.fail("name", "the secret has no source", kSourceRemedy);
    }
  }

  std::string fetch() {
    const std::string raw = key_ == "from_file"       ? from_file()
                            : key_ == "from_variable" ? from_variable()
                                                      : from_command();
    std::string secret(common::trim(raw));
    if (secret.size() < kShortestBrokeredSecret || secret.size() > kLongestBrokeredSecret ||
        std::ranges::any_of(secret, [](char letter) { return letter <= ' ' || letter > '~'; })) {
      table_.fail(key_, "the secret is not one word of 8 to 8192 printable ASCII characters",
                  "give the key alone, without \"Bearer\", a name or further lines");
    }
    refuse_copies(secret);
    return secret;
  }

 private:
  void refuse_if_changeable(const std::string& path) const {
    if (startup_.reach().can_change(path)) {
      table_.fail(key_, concat("the cell could change ", path),
                  "keep it out of the workspace and of every writable path");
    }
  }

  [[noreturn]] void refuse_readable(const std::string& path) const {
    table_.fail(key_, concat("the cell could read the secret in ", path),
                "keep it out of the inputs and of every path that the cell is shown");
  }

  [[nodiscard]] std::string from_file() const {
    const std::string path = startup_.host_path(table_, key_, table_.text(key_));
    refuse_if_changeable(path);
    if (startup_.reach().can_read(path)) {
      refuse_readable(path);
    }
    try {
      return common::read_user_text(path, 4 * kLongestBrokeredSecret);
    } catch (const common::Error& error) {
      table_.fail(key_, error.what(), "name a readable file that holds only the secret");
    }
  }

  [[nodiscard]] std::string from_variable() const {
    const auto found = startup_.environment().find(table_.text(key_));
    if (found == startup_.environment().end()) {
      // Not quoted: it may be the secret itself, put here by mistake.
      table_.fail(key_, "the variable that \"from_variable\" names is not set",
                  "export it before you start sandcell");
    }
    return found->second;
  }

  [[nodiscard]] std::string find_program(const std::string& word,
                                         const std::string& search_path) const {
    if (word.find('/') != std::string::npos) {
      return startup_.host_path(table_, key_, word);
    }
    for (const std::string& directory : common::split(search_path, ':')) {
      if (std::string path = concat(directory, "/", word); ::access(path.c_str(), X_OK) == 0) {
        return path;
      }
    }
    table_.fail(key_, concat("there is no program ", common::shorten(word, 80), " in PATH"),
                "install it where the cell cannot write, or give its path");
  }

  std::string from_command() {
    std::vector<std::string> words = table_.texts(key_);
    if (words.empty() || words.front().empty()) {
      table_.fail(key_, "the command is empty", R"(write, for example, ["gh", "auth", "token"])");
    }
    const auto environment = startup_.reach().safe_variables(startup_.environment());
    words.front() = find_program(words.front(), environment.at("PATH"));
    for (const std::string& word : words) {
      if (std::string path = service::path_in_word(word); !path.empty()) {
        refuse_if_changeable(path);
        named_files_.push_back(std::move(path));
      }
    }
    try {
      return output_of_command(std::move(words), environment, 4 * kLongestBrokeredSecret);
    } catch (const common::Error& error) {
      table_.fail(key_, error.what(), "it must print the secret and exit with 0");
    }
  }

  void refuse_copies(const std::string& secret) const {
    const auto holds_secret = [&](const std::string& text) {
      return text.find(secret) != std::string::npos;
    };
    if (holds_secret(startup_.policy_text())) {
      table_.fail(key_, "the secret also stands in the policy", "remove it there, and replace it");
    }
    for (const std::string& path : named_files_) {
      if (startup_.reach().can_read(path) &&
          holds_secret(common::try_read_file(path).value_or(""))) {
        refuse_readable(path);
      }
    }
    for (const std::string& name : passed_variables()) {
      const auto found = startup_.environment().find(name);
      if (found != startup_.environment().end() && holds_secret(found->second)) {
        table_.fail(key_, concat("the cell could read the secret in the variable ", name),
                    "remove it from \"pass\" in [environment]");
      }
    }
  }

  /// The launcher names them too, since [environment] may stand in another file.
  [[nodiscard]] std::vector<std::string> passed_variables() const {
    std::vector<std::string> names = startup_.texts("passed");
    if (const auto environment = startup_.policy().table("environment")) {
      std::ranges::copy(environment->texts("pass"), std::back_inserter(names));
    }
    return names;
  }

  const service::Startup& startup_;
  const common::ConfigTable& table_;
  std::string key_;
  /// The absolute paths among a command's words.
  std::vector<std::string> named_files_;
};

}  // namespace

std::string fetch_secret(const service::Startup& startup, const common::ConfigTable& table) {
  return SecretSource(startup, table).fetch();
}

}  // namespace credentials
