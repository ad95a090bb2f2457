# 15 nodes in 3 racks, all alike and with nothing else to do.
link_gbps: 10
uplink_gbps: 10
nodes:
  - {rack: a, count: 5, cores: 24}
  - {rack: b, count: 5, cores: 24}
  - {rack: c, count: 5, cores: 24}
