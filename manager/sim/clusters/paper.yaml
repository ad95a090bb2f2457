# 15 nodes in 3 racks, of which every third is slow. Other programs load each rack differently.
link_gbps: 10
uplink_gbps: 10
nodes:
  - {rack: quiet, count: 4, cores: 24, load: 10%, load_deviation: 15%}
  - {rack: quiet, count: 1, cores: 24, load: 10%, load_deviation: 15%, speed: 0.7}
  - {rack: busy, count: 3, cores: 24, load: 35%, load_deviation: 15%}
  - {rack: busy, count: 2, cores: 24, load: 35%, load_deviation: 15%, speed: 0.7}
  - {rack: loaded, count: 3, cores: 24, load: 70%, load_deviation: 15%}
  - {rack: loaded, count: 2, cores: 24, load: 70%, load_deviation: 15%, speed: 0.7}
