#include "probes/browser/page.h"

#include <nlohmann/json.hpp>

#include "common/text.h"

namespace sandproof::probe {
namespace {

using DevTools = nlohmann::json;

std::string serialized(const DevTools& value) {
  return value.dump(-1, ' ', false, DevTools::error_handler_t::replace);
}

}  // namespace

Page::Page(Chromium& browser) : browser_(browser) {
  const DevTools target = call("Target.createTarget", {{"url", "about:blank"}}).at("targetId");
  session_ = call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})
                 .at("sessionId")
                 .get<std::string>();
  call("Page.enable", DevTools::object());
  call("Page.setLifecycleEventsEnabled", {{"enabled", true}});
  if (const auto failure = visit(browser_.site_url())) {
    throw Stop{kBrowserFailed, "Chromium cannot load a page from loopback: " + *failure};
  }
}

std::optional<std::string> Page::visit(const std::string& url) {
  const DevTools result = call("Page.navigate", {{"url", url}});
  if (std::string failure = result.value("errorText", ""); !failure.empty()) {
    return failure;
  }
  while (std::ranges::count(loaded_, result.at("loaderId").get<std::string>()) == 0) {
    next_message();
  }
  return std::nullopt;
}

std::string Page::run(const std::string& script, const std::string& text) {
  const std::string expression =
      common::concat("(async text => {", script, "})(", serialized(text), ")");
  const DevTools result =
      call("Runtime.evaluate", {{"expression", expression}, {"awaitPromise", true}}).at("result");
  if (result.value("type", "") != "string") {
    throw Stop{kBrowserFailed, "the page's script failed: " + result.value("description", "")};
  }
  return result.at("value").get<std::string>();
}

std::optional<std::string> Page::choose_file(const std::filesystem::path& path) {
  const DevTools field =
      call("Runtime.evaluate", {{"expression", "document.querySelector('input')"}}).at("result");
  const DevTools reply =
      exchange("DOM.setFileInputFiles",
               {{"objectId", field.at("objectId")}, {"files", DevTools::array({path.native()})}});
  if (reply.contains("error")) {
    return reply.at("error").value("message", "");
  }
  return std::nullopt;
}

void Page::close_browser() {
  browser_.send(serialized({{"id", ++last_id_}, {"method", "Browser.close"}}));
  browser_.await_exit();
}

DevTools Page::exchange(const std::string& method, const DevTools& parameters) {
  DevTools request = {{"id", ++last_id_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) {
    request["sessionId"] = session_;
  }
  browser_.send(serialized(request));
  DevTools reply = next_message();
  while (reply.value("id", 0) != last_id_) {
    reply = next_message();
  }
  return reply;
}

DevTools Page::call(const std::string& method, const DevTools& parameters) {
  const DevTools reply = exchange(method, parameters);
  if (!reply.contains("result")) {
    throw Stop{kBrowserFailed, common::concat(method, " failed: ", serialized(reply))};
  }
  return reply.at("result");
}

DevTools Page::next_message() {
  DevTools message = DevTools::parse(browser_.receive());
  const std::string event = message.value("method", "");
  if (event == "Inspector.targetCrashed") {
    throw Stop{kBrowserFailed, "the page's process crashed"};
  }
  if (event == "Page.lifecycleEvent" && message.at("params").value("name", "") == "load") {
    loaded_.push_back(message.at("params").value("loaderId", ""));
  }
  return message;
}

}  // namespace sandproof::probe
