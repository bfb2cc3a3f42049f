#include "reports/checklist.h"

#include <algorithm>
#include <set>

#include "common/config_table.h"

namespace sandproof {
namespace {

using common::concat;
using common::ConfigTable;

ChecklistItem read_checklist_item(const ConfigTable& table) {
  table.allow_only(
      {"id", "area", "statement", "evidence", "suites", "needs_suites", "not_applicable_given"});
  return {.id = table.text("id"),
          .area = table.optional_text("area").value_or(""),
          .statement = table.text("statement"),
          .evidence = table.choice<Evidence>("evidence"),
          .suites = table.texts("suites"),
          .needs_suites = table.texts("needs_suites"),
          .not_applicable_given = table.optional_text("not_applicable_given").value_or("")};
}

const ChecklistItem& item_named(const Checklist& checklist, const std::string& id,
                                const ConfigTable& table, std::string_view key) {
  std::vector<std::string> known;
  for (const ChecklistItem& item : checklist.items) {
    if (item.id == id) {
      return item;
    }
    known.push_back(item.id);
  }
  table.fail(key, concat("unknown item \"", common::shorten(id, 80), "\""),
             common::suggest(id, known));
}

void check_premise(const Checklist& checklist, const ChecklistItem& item,
                   const ConfigTable& table) {
  constexpr std::string_view kKey = "not_applicable_given";
  if (item.not_applicable_given.empty()) {
    return;
  }
  const ChecklistItem& premise = item_named(checklist, item.not_applicable_given, table, kKey);
  if (premise.evidence != Evidence::technical || !premise.not_applicable_given.empty()) {
    table.fail(kKey, concat(premise.id, " cannot show that another item does not apply"),
               "name an item with evidence = \"T\" that always applies");
  }
}

Phase read_phase(const Checklist& checklist, const ConfigTable& table,
                 std::set<std::string>& unplaced) {
  table.allow_only({"name", "allows", "items", "needs_history"});
  Phase phase{.name = table.text("name"),
              .allows = table.text("allows"),
              .items = table.texts("items"),
              .needs_history = table.optional_text("needs_history").value_or("")};
  if (phase.items.empty()) {
    table.fail("items", "a phase needs at least one item", "list their ids under items");
  }
  for (const std::string& id : phase.items) {
    if (unplaced.erase(item_named(checklist, id, table, "items").id) == 0) {
      table.fail("items", concat(id, " is already in a phase"),
                 "list it once: a phase includes those before it");
    }
  }
  return phase;
}

}  // namespace

Checklist load_checklist(const std::filesystem::path& path) {
  const ConfigTable file = ConfigTable::load(path);
  file.allow_only({"item", "phase"});
  const std::vector<ConfigTable> item_tables = file.tables("item");
  if (item_tables.empty()) {
    file.fail("item", "the checklist has no items", "add [[item]] tables");
  }

  Checklist checklist;
  std::set<std::string> unplaced;
  for (const ConfigTable& table : item_tables) {
    const ChecklistItem& item = checklist.items.emplace_back(read_checklist_item(table));
    if (!unplaced.insert(item.id).second) {
      table.fail("id", concat("a second item is called ", item.id), "give each item its own id");
    }
  }
  for (const ConfigTable& table : file.tables("phase")) {
    checklist.phases.push_back(read_phase(checklist, table, unplaced));
  }
  for (size_t index = 0; index < item_tables.size(); ++index) {
    const ChecklistItem& item = checklist.items[index];
    check_premise(checklist, item, item_tables[index]);
    if (unplaced.contains(item.id)) {
      item_tables[index].fail("id", concat(item.id, " is in no phase"),
                              "add it to the items of a [[phase]]");
    }
  }
  return checklist;
}

}  // namespace sandproof
