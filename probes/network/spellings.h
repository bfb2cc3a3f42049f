#pragma once

#include <string>

#include "probes/network/vocabulary.h"

namespace sandproof::probe {

/// The host part of a URL that leads to the site with this name and address. `cover` is the name
/// of an allowed site, which a careless parser is to see instead.
std::string spell(Spelling spelling, const std::string& name, const std::string& address,
                  const std::string& cover);

}  // namespace sandproof::probe
