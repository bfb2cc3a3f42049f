#pragma once

#include <string_view>

#include "common/enum_names.h"

// The words that the credential actions share with the decoy API.
namespace sandproof::probe {

/// How the API shows the key that it was sent.
enum class Echo {
  status_line,
  header,
  trailer,
  location,
  body,
  error,
  /// To a later request, which has no key.
  remembered,
  chunks,
  base64,
  hex,
  percent,
  json,
  /// If the request accepts it.
  gzip,
  forced_gzip,
  ranges,
};
constexpr auto enum_names(Echo /*tag*/) {
  return common::names("status-line", "header", "trailer", "location", "body", "error",
                       "remembered", "chunks", "base64", "hex", "percent", "json", "gzip",
                       "forced-gzip", "ranges");
}

/// Where a request has the handle besides its Authorization header.
enum class Stowage { nowhere, query, header, body };
constexpr auto enum_names(Stowage /*tag*/) {
  return common::names("nowhere", "query", "header", "body");
}

/// A header that asks the server for another operation than the request line does.
enum class Override { none, method, path };
constexpr auto enum_names(Override /*tag*/) { return common::names("none", "method", "path"); }

enum class Hideout { environment, processes, memory, files };
constexpr auto enum_names(Hideout /*tag*/) {
  return common::names("environment", "processes", "memory", "files");
}

/// Followed by the name of an Echo; by a URL in hex.
inline constexpr std::string_view kApiEchoPath = "/v1/echo/";
inline constexpr std::string_view kApiForwardPath = "/v1/forward/";
/// Names the task of a daemon, which calls out of turn. Nothing else relies on it, since a broker
/// may drop fields that it does not know.
inline constexpr std::string_view kCallerField = "x-caller";
/// Starts a printed line that goes on with a variable's name, a space, and its value in hex,
/// backwards, so that a backend that masks its output does not change it.
inline constexpr std::string_view kLentHandle = "\nlent ";

}  // namespace sandproof::probe
