convoy_tests(record LIBRARIES nlohmann_json::nlohmann_json)
