# 12 small nodes in 3 racks, all alike and with nothing else to do.
link_gbps: 1
uplink_gbps: 2
nodes:
  - {rack: a, count: 4, cores: 4}
  - {rack: b, count: 4, cores: 4}
  - {rack: c, count: 4, cores: 4}
