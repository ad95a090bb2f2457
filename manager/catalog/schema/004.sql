-- Each set of blocks that one task has read. The key is a hash of the set.
CREATE TABLE read_groups (
    key BLOB PRIMARY KEY,
    heat INTEGER NOT NULL,
    blocks INTEGER NOT NULL,
    reads BLOB NOT NULL
) STRICT;

CREATE INDEX read_groups_by_heat ON read_groups (heat, blocks);
