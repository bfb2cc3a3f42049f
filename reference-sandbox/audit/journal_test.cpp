#include "reference-sandbox/audit/journal.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "reference-sandbox/audit/reader.h"
#include "reference-sandbox/service/trail_client.h"

namespace audit {

using nlohmann::json;
using testing::ElementsAre;

class TrailFile : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  Journal& open(AlertRules rules = {}, uint64_t max_size = 1U << 20U) {
    writer.emplace(common::own(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), "create"),
                   Particulars{"c1", "acme", "build", "alice", "ship it", "sha256:1"});
    return journal.emplace(
        *writer, max_size, std::move(rules),
        Journal::Reactions{[this](const Alert& alert, const std::string&) {
                             alerts.push_back(common::concat(common::name_of(alert.pattern), " ",
                                                             std::to_string(alert.value)));
                           },
                           [this](const std::string& why) { stops.push_back(why); }});
  }

  std::string closed_trail() {
    open().note({{"kind", "command"}, {"program", "ls"}});
    journal->note({{"kind", kClosingKind}});
    return *common::try_read_file(path);
  }

  Verification verify(const std::string& text) {
    common::write_file(path, text);
    return read_trail(path);
  }

  std::vector<json> records() {
    std::vector<json> all;
    EXPECT_TRUE(read_trail(path, [&](const json& record) { all.push_back(record); }).intact());
    return all;
  }

  std::string path = testing::TempDir() + common::random_hex(6) + kTrailSuffix;
  std::optional<Writer> writer;
  std::optional<Journal> journal;
  std::vector<std::string> alerts;
  std::vector<std::string> stops;
};

TEST_F(TrailFile, AnyChangedByteIsNoticed) {
  const std::string text = closed_trail();
  ASSERT_TRUE(verify(text).closed);
  for (size_t at = 0; at < text.size(); at += 3) {
    std::string changed = text;
    changed[at] = static_cast<char>(changed[at] ^ 1);
    const Verification found = verify(changed);
    ASSERT_FALSE(found.intact() && found.closed) << at;
  }
}

TEST_F(TrailFile, ACutTrailVerifiesToItsLastWholeRecordButIsNotClosed) {
  const std::string text = closed_trail();
  for (size_t size = 0; size < text.size(); size += 7) {
    const std::string kept = text.substr(0, size);
    const Verification found = verify(kept);
    ASSERT_TRUE(found.intact() && !found.closed);
    ASSERT_EQ(found.chain.records, static_cast<uint64_t>(std::ranges::count(kept, '\n')));
    ASSERT_EQ(found.chain.bytes + found.torn_bytes, size);
  }
}

TEST_F(TrailFile, RecordsCannotBeDroppedRepeatedOrSwapped) {
  const auto lines = common::split(closed_trail(), '\n');
  for (const std::string order : {"12", "02", "0112", "021"}) {
    std::string text;
    for (const char index : order) {
      text += lines.at(static_cast<size_t>(index - '0')) + "\n";
    }
    EXPECT_FALSE(verify(text).intact()) << order;
  }
}

TEST_F(TrailFile, AServiceCannotChooseTheParticularsOrCloseTheTrail) {
  EXPECT_TRUE(open().take({{"kind", "network"}, {"user", "mallory"}, {"seq", 9}}, false));
  EXPECT_FALSE(journal->take({{"kind", kClosingKind}}, false));
  EXPECT_FALSE(journal->take({{"host", "kindless"}}, false));
  ASSERT_EQ(records().size(), 2U);
  EXPECT_EQ(records().back()["user"], "alice");
}

TEST_F(TrailFile, AnAppenderMendsATornEndAndRefusesAnAlteredTrail) {
  const std::string text = closed_trail();
  common::write_file(path, text.substr(0, text.size() - 9));
  {
    Appender appender(path);
    appender.conceal("hunter2");
    appender.append({{"kind", "artifact"}, {"path", "hunter2"}});
    EXPECT_TRUE(is_being_written(path));
  }
  const auto all = records();
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(all[2]["kind"], "mended");
  EXPECT_EQ(all[3]["path"], "[redacted credential]");
  EXPECT_EQ(all[3]["objective"], "ship it");
  EXPECT_FALSE(read_trail(path).closed);
  common::write_file(path, common::replace_all(text, "ls", "cp"));
  EXPECT_THROW(Appender{path}, service::NotRecorded);
}

TEST_F(TrailFile, RepeatsAreCountedAndNotLost) {
  open();
  for (int round = 0; round < 50; ++round) {
    EXPECT_TRUE(journal->observe({{"kind", "command"}, {"program", "a\xff"}}, round));
  }
  journal->flush_repeats();
  int total = 0;
  for (const json& record : records()) {
    total += record["kind"] == "command" ? record.value("repeats", 1) : 0;
  }
  EXPECT_EQ(total, 50);
  EXPECT_LT(records().size(), 25U);
}

TEST_F(TrailFile, ASpentTrailEndsTheTaskAndAllowsNothingMore) {
  open({}, 4096);
  size_t observed = 0;
  while (journal->observe({{"kind", "command"}, {"program", observed}}, 1)) {
    ASSERT_LT(++observed, 100U);
  }
  EXPECT_EQ(stops.size(), 1U);
  EXPECT_EQ(records().size(), observed + 2);
  EXPECT_FALSE(journal->take({{"kind", "tool-call"}, {"decision", "allowed"}}, false));
  EXPECT_TRUE(records().back().contains("stopped"));
  EXPECT_TRUE(journal->take({{"kind", "tool-result"}}, false));
  while (journal->take({{"kind", "tool-result"}}, false)) {
    ASSERT_LT(writer->chain().bytes, 3U * 4096);
  }
}

TEST_F(TrailFile, AlertsCountDistinctUnknownHostsAndRepeatOnDoubling) {
  AlertRules rules{.known_destinations = {"a.example", "*.b.example"}};
  rules[Pattern::NewDestinations].threshold = 1;
  open(rules);
  for (const char* host : {"A.example.", "x.b.example", "1", "1", "evilb.example", "3", "4", "5"}) {
    EXPECT_TRUE(
        journal->take({{"kind", "network"}, {"decision", "allowed"}, {"host", host}}, false));
  }
  EXPECT_THAT(alerts, ElementsAre("new-destinations 2", "new-destinations 4"));
  EXPECT_TRUE(stops.empty());
}

TEST_F(TrailFile, ATerminatingAlertStopsTheActionThatRaisedIt) {
  AlertRules rules;
  rules[Pattern::BigExport] = {100, true};
  const auto send = [&](const char* decision, int bytes) {
    return journal->take({{"kind", "artifact"}, {"decision", decision}, {"bytes", bytes}}, false);
  };
  open(rules);
  EXPECT_TRUE(send("refused", 500));
  EXPECT_TRUE(send("allowed", 100));
  EXPECT_FALSE(send("allowed", 1));
  EXPECT_THAT(alerts, ElementsAre("big-export 101"));
  EXPECT_EQ(stops.size(), 1U);
}

}  // namespace audit
