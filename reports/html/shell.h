#pragma once

#include <string>
#include <string_view>

#include "reports/html/markup.h"

namespace sandproof::html {

struct Page {
  std::string title;
  /// What goes in <body>.
  Markup body;
  /// Follows the shared style sheet. Like `script`, only for what is compiled into the program.
  std::string_view style;
  std::string_view script;
};

/// A whole page in the shared theme. Its content policy lets only its own style and script apply,
/// so `style` attributes do nothing.
std::string page_text(const Page& page);

/// The line at the top of a page: "sandproof", what kind of page it is, and links.
Markup top_bar(std::string_view kind, const Markup& links);

}  // namespace sandproof::html
