add_executable(replay replay.cpp)
target_link_libraries(replay PRIVATE zeleak_reports nlohmann_json::nlohmann_json)
target_compile_options(replay PRIVATE -O0)
