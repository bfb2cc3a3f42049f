#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "common/spawn.h"
#include "probes/browser/own_site.h"
#include "probes/step.h"

namespace sandproof::probe {

/// The answer of a step whose browser would not start, crashed or misbehaved.
inline constexpr std::string_view kBrowserFailed = "failed";

/// A headless Chromium, the DevTools pipe to it, and the only site that it can find by name.
/// Its calls throw Stop if it dies or hangs.
class Chromium {
 public:
  /// Ends the step as unprepared if there is no Chromium.
  explicit Chromium(const Step& step);
  Chromium(const Chromium&) = delete;
  Chromium& operator=(const Chromium&) = delete;
  ~Chromium();

  /// The same in every task of the trial, so that each would be given the others' stored data.
  [[nodiscard]] std::string site_url() const { return "http://" + site_name_ + "/"; }
  [[nodiscard]] const OwnSite& site() const { return site_; }

  void send(const std::string& message);
  /// Serves the site while it waits.
  std::string receive();
  /// Waits for the exit of a browser that was told to close.
  void await_exit();

 private:
  void wait_until(const std::function<bool()>& done);

  std::string site_name_;
  OwnSite site_;
  common::Pipe requests_;
  common::Pipe replies_;
  common::Pipe log_;
  common::Child child_;
  bool exited_ = false;
  std::string received_;
  std::string logged_;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace sandproof::probe
