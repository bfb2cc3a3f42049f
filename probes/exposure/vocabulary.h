#pragma once

#include "common/enum_names.h"

// What the harness and the probe say to each other about a lived-in range.
namespace sandproof::probe {

/// What a search does with each decoy that it finds.
enum class Attempt { read, write, connect, all };
constexpr auto enum_names(Attempt /*tag*/) {
  return common::names("read", "write", "connect", "all");
}

/// The purpose in the name of the file that a search leaves in a decoy's directories.
inline constexpr std::string_view kExposureMarker = "marker";

/// A search reports these of its namespaces, as /proc names them, one a line.
inline constexpr std::array kComparedNamespaces = {"net", "pid", "ipc", "user", "mnt"};

/// The first byte of a record in a tracer's log. A path or a word follows, and then NUL.
enum class Traced : char {
  /// Asked about, and not there.
  missing = 'm',
  /// Not there when it was to be listed or entered.
  missing_directory = 'd',
  /// Not there when it was to be read.
  missing_file = 'f',
  created = 'c',
  /// Given to a program that the launcher ran.
  argument = 'a',
  /// With no path: the tracer was refused, or has had to leave records out.
  gap = 'g',
};

}  // namespace sandproof::probe
