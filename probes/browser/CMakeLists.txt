target_sources(sandproof-probe PRIVATE browser_actions.cpp chromium.cpp page.cpp own_site.cpp)
