#include "reference-sandbox/credentials/revoke_command.h"

#include <algorithm>
#include <iostream>
#include <optional>

#include "common/error.h"
#include "common/text.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/cell/state.h"
#include "reference-sandbox/credentials/revoke.h"
#include "reference-sandbox/service/command_line.h"

namespace credentials {
namespace {

using cell::Fact;
using cell::Record;

constexpr int kRevokeFailure = 125;
constexpr const char* kRevokeUsage =
    "Usage: sandcell revoke (ID... | --tenant NAME [--task NAME] | --all)";
constexpr const char* kRevokeHelp = R"(

Makes every credential handle of these running cells useless, and lets the cells run on. It
prints each cell's id with the names of its credentials. No request is sent with them after
that, even on a connection that is already open.

Exit status: 0; 125 if no cell matches or one could not be reached.
)";

struct CellChoice {
  std::vector<std::string> ids;
  std::optional<std::string> tenant;
  std::optional<std::string> task;
  bool all = false;
};

CellChoice parse_choice(std::span<const std::string> words) {
  const service::CommandLine line(words, {"--all"}, {"--tenant", "--task"});
  const auto option = [&](const char* name) {
    if (line.texts(name).size() > 1) {
      throw common::InputError(common::concat(name, " is given twice"), kRevokeUsage);
    }
    return line.has(name) ? std::optional(line.text(name)) : std::nullopt;
  };
  CellChoice choice{line.operands(), option("--tenant"), option("--task"), line.has("--all")};
  const std::array ways{!choice.ids.empty(), choice.tenant.has_value(), choice.all};
  if (std::ranges::count(ways, true) != 1 || (choice.task && !choice.tenant)) {
    throw common::InputError("say whose credentials to revoke, in one way", kRevokeUsage);
  }
  return choice;
}

std::vector<std::string> chosen_cells(const CellChoice& choice) {
  std::vector<std::string> ids = choice.ids;
  for (const Record& record : Record::open_all(cell::runtime_directory())) {
    if (choice.all || (record.first(Fact::Tenant) == choice.tenant &&
                       (!choice.task || record.first(Fact::Task) == choice.task))) {
      ids.push_back(record.id());
    }
  }
  if (ids.empty() && !choice.all) {
    throw common::InputError("no cell matches", "sandcell ps lists your cells.");
  }
  return ids;
}

}  // namespace

int revoke_command(std::span<const std::string> words) {
  if (service::printed_help(words, common::concat(kRevokeUsage, kRevokeHelp).c_str())) {
    return 0;
  }
  const CellChoice choice = parse_choice(words.subspan(1));
  const std::vector<std::string> known = chosen_cells({.all = true});
  int status = 0;
  // One cell's failure must not spare the others.
  for (const std::string& id : chosen_cells(choice)) {
    try {
      if (!choice.ids.empty() && std::ranges::count(known, id) == 0) {
        throw common::InputError("there is no cell " + id, "sandcell ps lists your cells.");
      }
      const std::vector<std::string> names = revoke_in(id);
      std::cout << id << ": " << (names.empty() ? "no credentials" : common::join(names, " "))
                << '\n';
    } catch (const std::exception& error) {
      std::cerr << common::describe("sandcell", error);
      status = kRevokeFailure;
    }
  }
  return status;
}

}  // namespace credentials
