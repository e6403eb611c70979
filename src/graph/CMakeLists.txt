convoy_folder(graph USES core LIBRARIES nlohmann_json::nlohmann_json PRECOMPILED cold_headers)
