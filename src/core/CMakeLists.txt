convoy_folder(core)
target_link_libraries(convoy_core PUBLIC fmt::fmt Threads::Threads)
