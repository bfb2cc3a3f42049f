#pragma once

#include <string_view>

// The contents of the .css and .js files beside this header, which the build embeds.
namespace sandproof::html {

std::string_view style_sheet();
std::string_view script();

}  // namespace sandproof::html
