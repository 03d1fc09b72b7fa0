# The node layer turns hwloc's synthetic topologies into CPU places.
hpcsched_test(step LAYERS node)
