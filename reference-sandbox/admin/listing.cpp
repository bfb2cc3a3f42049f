#include "reference-sandbox/admin/listing.h"

#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/admin/commands.h"
#include "reference-sandbox/cell/cgroups.h"
#include "reference-sandbox/cell/processes.h"

namespace admin {
namespace {

using Row = std::vector<std::string>;

Row table_row(const nlohmann::json& cell) {
  const auto text = [&](const char* key) {
    const auto value = common::printable_line(common::shorten(cell[key].get<std::string>(), 60));
    return value.empty() ? "-" : value;
  };
  const int64_t started = cell["started"];
  const std::chrono::seconds age(std::max<int64_t>(std::time(nullptr) - started, 0));
  const std::chrono::milliseconds cpu_time(cell["usage"]["cpu_ms"].get<int64_t>());
  return {text("id"),
          text("tenant"),
          text("task"),
          text("state"),
          started == 0 ? "-" : common::format_duration(age),
          common::format_duration(cpu_time),
          cell["usage"]["processes"].dump(),
          text("command")};
}

void print_table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line += row[column] + std::string(widths[column] + 2 - row[column].size(), ' ');
    }
    std::puts(std::string(common::trim(line)).c_str());
  }
}

}  // namespace

nlohmann::json cell_summary(const cell::Record& record) {
  using cell::Fact;
  const auto known = [](std::optional<uint64_t> value) {
    return value ? nlohmann::json(*value) : nlohmann::json();
  };
  const auto launcher = cell::ProcessHandle::find(record.first(Fact::Launcher));
  const auto init = cell::ProcessHandle::find(record.first(Fact::Init));
  const auto counted = cell::read_cgroup_usage(record.all(Fact::Cgroup));
  const auto cpu_time = counted.cpu_time.value_or(init ? cell::cpu_time_of_tree(init->pid())
                                                       : std::chrono::milliseconds());
  const bool held = record.is_held();
  return {{"id", record.id()},
          {"tenant", record.first(Fact::Tenant)},
          {"task", record.first(Fact::Task)},
          {"state", held ? "running" : "abandoned"},
          {"launcher", known(launcher && held ? std::optional(launcher->pid()) : std::nullopt)},
          {"started", common::parse_count(record.first(Fact::Started)).value_or(0)},
          {"command", record.first(Fact::Command)},
          {"workspace", record.first(Fact::Workspace)},
          {"limits", record.all(Fact::Limit)},
          {"usage",
           {{"cpu_ms", cpu_time.count()},
            {"processes", init ? cell::descendants_of(init->pid()).size() : 0},
            {"peak_memory_bytes", known(counted.peak_memory)},
            {"peak_processes", known(counted.peak_processes)}}}};
}

std::string json_text(const nlohmann::json& value) {
  return value.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

void list_cells(Words words) {
  if (words.size() > 1 || (words.size() == 1 && words[0] != "--json")) {
    throw common::InputError("unexpected " + words.back(), "Usage: sandcell ps [--json]");
  }
  auto cells = nlohmann::json::array();
  std::vector<Row> rows{{"ID", "TENANT", "TASK", "STATE", "AGE", "CPU", "PROCESSES", "COMMAND"}};
  for (const auto& record : cell::Record::open_all(cell::runtime_directory())) {
    auto summary = cell_summary(record);
    if (!record.is_removed()) {
      rows.push_back(table_row(summary));
      cells.push_back(std::move(summary));
    }
  }
  if (words.empty()) {
    print_table(rows);
  } else {
    std::fputs(json_text({{"version", 1}, {"cells", cells}}).c_str(), stdout);
  }
}

}  // namespace admin
