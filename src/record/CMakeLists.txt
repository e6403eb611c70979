convoy_folder(record USES core LIBRARIES nlohmann_json::nlohmann_json)
