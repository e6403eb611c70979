convoy_folder(train
  USES core record graph backend storage checkpoint formats data launch
  LIBRARIES nlohmann_json::nlohmann_json PRECOMPILED cold_headers)
