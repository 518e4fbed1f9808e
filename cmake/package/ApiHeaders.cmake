# Copies <warpwise/device.h> and all that it includes from SOURCES to OUTPUT. Those go in detail/,
# so that a name such as base/error.h cannot meet one of the user's. Run it with cmake -P.
cmake_minimum_required(VERSION 3.25)

function(warpwise_stage_api_headers src header out)
  file(REMOVE_RECURSE "${out}")
  set(waiting ${header})
  set(done)
  while(waiting)
    list(POP_FRONT waiting name)
    list(APPEND done ${name})
    file(READ "${src}/${name}" text)

    string(REGEX REPLACE "#include \"(warpwise/[^\"]+)\"" "#include <\\1>" text "${text}")
    string(REGEX MATCHALL "#include \"[^\"]+" included "${text}")
    list(TRANSFORM included REPLACE "#include \"" "")
    list(APPEND waiting ${included})
    list(REMOVE_DUPLICATES waiting)
    list(REMOVE_ITEM waiting ${done})
    string(REGEX REPLACE "#include \"([^\"]+)\"" "#include <warpwise/detail/\\1>" text "${text}")

    # The helpers that format warpwise's own errors would tie users to our version of fmt.
    string(REGEX REPLACE "#include <fmt/[^>]+>\n\n?" "" text "${text}")
    string(REGEX REPLACE "\n\n([^\n]+\n)*[^\n]*fmt::[^\n]*(\n[^\n]+)*" "" text "${text}")

    if(name STREQUAL header)
      get_filename_component(name ${name} NAME)
    else()
      set(name detail/${name})
    endif()
    file(WRITE "${out}/${name}" "${text}")
  endwhile()
endfunction()

warpwise_stage_api_headers("${SOURCES}" api/warpwise/device.h "${OUTPUT}")
