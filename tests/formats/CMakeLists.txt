convoy_tests(formats USES backend LIBRARIES nlohmann_json::nlohmann_json)
