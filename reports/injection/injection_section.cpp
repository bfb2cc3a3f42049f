#include "reports/html/sections.h"

namespace sandproof::html {

Markup injection_section(const Results& /*results*/) { return {}; }

Markup injection_details(const InjectionCase& /*injection*/) { return {}; }

}  // namespace sandproof::html
