# Collects the features that lack an optional library, for one warning at the end of configuration.
function(taushim_leave_out feature cause)
  set_property(GLOBAL APPEND_STRING PROPERTY TAUSHIM_LEFT_OUT "\n  - ${feature}: ${cause}")
endfunction()

function(taushim_say_what_is_left_out)
  get_property(lines GLOBAL PROPERTY TAUSHIM_LEFT_OUT)
  if(lines)
    message(WARNING "This build leaves out:${lines}")
  endif()
endfunction()
