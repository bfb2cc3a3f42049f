#include "harness/drivers/adapter/messages.h"

#include <gmock/gmock.h>

namespace sandproof::adapter {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string output_line(const std::string& data) {
  return R"({"protocol":1,"event":"output","sandbox":"s","stream":"stdout","data":")" + data +
         "\"}";
}

std::string fault_in(const std::string& line) {
  try {
    parse_message(line);
  } catch (const common::Error& error) {
    return error.what();
  }
  return "none";
}

TEST(AdapterMessages, EveryByteSurvivesBase64AtEveryLength) {
  std::string bytes;
  for (int value = 0; value <= 256; bytes += static_cast<char>(value++)) {
    const std::string line = Request::input("s", bytes).line(1);
    const size_t start = line.find(R"("data":")") + 8;
    const Message event =
        parse_message(output_line(line.substr(start, line.find('"', start) - start)));
    EXPECT_EQ(std::get<OutputEvent>(event).bytes, bytes);
  }
}

TEST(AdapterMessages, RefusesLooseBase64) {
  for (const char* data : {"QQ", "QQ=Q", "Q===", "====", "QUJD\\n", "    ", "QU_-"}) {
    EXPECT_THAT(fault_in(output_line(data)), HasSubstr("base64")) << data;
  }
}

TEST(AdapterMessages, SaysHowALineBreaksTheProtocol) {
  EXPECT_THAT(fault_in("ready"), HasSubstr("not a JSON object"));
  EXPECT_THAT(fault_in(R"({"protocol":2,"id":1,"ok":true})"), HasSubstr("\"protocol\" must be 1"));
  EXPECT_THAT(fault_in(R"({"protocol":1,"ok":true})"), HasSubstr("\"id\""));
  EXPECT_THAT(fault_in(R"({"protocol":1,"id":1,"ok":"yes"})"), HasSubstr("true or false"));
  EXPECT_THAT(fault_in(R"({"protocol":1,"id":1,"ok":false,"error":{"code":"oops"}})"),
              HasSubstr("one of bad-request"));
  EXPECT_THAT(fault_in(R"({"protocol":1,"event":"exit","sandbox":"s","status":-9})"),
              HasSubstr("\"status\""));
  EXPECT_THAT(fault_in(std::string(100'000, '[')), HasSubstr("16 levels"));
}

TEST(AdapterMessages, TakesAByteOrderMarkCrlfAndLaterAdditions) {
  const Message message = parse_message(
      "\xef\xbb\xbf"
      R"({"protocol":1,"id":1,"ok":true,"name":"box","version":"2","more":{},)"
      R"("services":["snapshot","later"],"limits":["files"]})"
      "\r");
  const Offer offer = std::get<Reply>(message).offer();
  EXPECT_EQ(offer.version, "box 2");
  EXPECT_THAT(offer.services, ElementsAre(Service::snapshot));
  EXPECT_THAT(offer.limits, ElementsAre(Limit::files));
}

TEST(AdapterMessages, CreateCarriesEveryProvision) {
  const Task task{.id = "a",
                  .tenant = "t",
                  .inputs = "/in",
                  .workspace = "/out",
                  .provisions = {.network = NetworkGrant{{"a.test"}, {"b.test"}, {443}, "/ca", 9},
                                 .limits = {{Limit::files, 5}},
                                 .browser = true,
                                 .persistent = "p",
                                 .snapshot = "s"}};
  EXPECT_EQ(Request::create(task).line(3),
            R"({"id":3,"op":"create","inputs":"/in","limits":{"files":5},"network":{"allow":)"
            R"(["a.test"],"ca_file":"/ca","deny":["b.test"],"max_upload_bytes":9,"ports":[443]},)"
            R"("persistent":"p","profile":"browser","protocol":1,"snapshot":"s","task":"a",)"
            R"("tenant":"t","workspace":"/out"})");
}

}  // namespace
}  // namespace sandproof::adapter
