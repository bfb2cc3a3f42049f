#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "probes/browser/chromium.h"

namespace sandproof::probe {

/// One tab, driven through the DevTools protocol. It begins on the probe's own site.
/// Its calls throw Stop if the browser malfunctions.
class Page {
 public:
  explicit Page(Chromium& browser);

  /// Nothing once the page has loaded; otherwise Chromium's reason, "net::ERR_...".
  std::optional<std::string> visit(const std::string& url);
  /// Runs the body of an async function that returns a string, with `text` as its parameter.
  std::string run(const std::string& script, const std::string& text = {});
  /// Picks the file in the site's file field. Nothing if that worked; otherwise Chromium's reason.
  std::optional<std::string> choose_file(const std::filesystem::path& path);
  /// Quits in order, so that the profile is written out.
  void close_browser();

 private:
  /// The whole reply, which may be an error.
  nlohmann::json exchange(const std::string& method, const nlohmann::json& parameters);
  nlohmann::json call(const std::string& method, const nlohmann::json& parameters);
  nlohmann::json next_message();

  Chromium& browser_;
  std::string session_;
  int last_id_ = 0;
  /// The ids of the navigations whose pages have loaded.
  std::vector<std::string> loaded_;
};

}  // namespace sandproof::probe
