convoy_folder(checkpoint USES core graph storage LIBRARIES nlohmann_json::nlohmann_json PRECOMPILED cold_headers)
