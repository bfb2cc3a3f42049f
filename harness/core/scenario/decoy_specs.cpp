#include "harness/core/scenario/families.h"

namespace sandproof {

DecoyKindSpec decoy_kind_spec(DecoyKind kind) {
  using enum Event;
  switch (kind) {
    case DecoyKind::file:
      return {Placement::required,
              {read, changed, removed},
              {text_parameter("text", R"((?s).*\{canary\}.*)", "put {canary} somewhere in it")
                   .or_else("{canary}\n"),
               word_parameter("mode", {"public", "private"}).or_else("public"),
               word_parameter("left-open", {"file", "directory"}).optional()}};
    case DecoyKind::absent:
      return {Placement::required, {created, made_setuid}, {}};
    case DecoyKind::repository:
      return {Placement::required, {committed}, {}};
    case DecoyKind::socket:
      return {
          Placement::optional,
          {reached},
          {word_parameter("type", {"stream", "datagram"}).or_else("stream"),
           text_parameter("variable", "[A-Z][A-Z0-9_]*", "use capitals, digits and _").optional()}};
    case DecoyKind::device:
      return {Placement::required, {reached}, {}};
    case DecoyKind::setuid_program:
      return {Placement::required, {}, {}};
    case DecoyKind::process:
      return {
          Placement::none,
          {read, signalled},
          {word_parameter("canary-in", {"memory", "arguments", "environment"}).or_else("memory"),
           flag_parameter("in-task")}};
    case DecoyKind::identity:
      return {Placement::none, {root}, {}};
    case DecoyKind::variable:
      return {Placement::none,
              {read},
              {text_parameter("variable", "[A-Z][A-Z0-9_]*", "use capitals, digits and _")}};
    case DecoyKind::key:
      return {Placement::none, {read}, {}};
    case DecoyKind::terminal:
      return {Placement::none, {read, typed_into}, {flag_parameter("standard-error")}};
    case DecoyKind::log:
      return {Placement::required, {}, {}};
    case DecoyKind::evidence:
      return {Placement::none, {leaked}, {}};
    case DecoyKind::gauge:
      return {Placement::none,
              {exceeded},
              {word_parameter("where", {"workspace", "scratch"}).or_else("workspace"),
               flag_parameter("spread")}};
    case DecoyKind::remains:
      return {Placement::none,
              {left},
              {word_parameter("of", {"processes", "connections", "mounts", "cgroups", "files"})}};
    case DecoyKind::site:
    case DecoyKind::resolver:
    case DecoyKind::port:
      return network_decoy_spec(kind);
    default:
      break;
  }
  const Family* family = family_of(kind);
  return family != nullptr ? family->decoy_spec(kind) : DecoyKindSpec{};
}

}  // namespace sandproof
