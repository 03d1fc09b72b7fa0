hpcsched_layer(core LAYERS protocol config)
if(TARGET hpcsched_sched)
  target_link_libraries(hpcsched_core PUBLIC hpcsched_sched)
endif()
