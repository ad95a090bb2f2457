-- An intent is spent once it has ended and no stripe has a piece of it, which is for good.
-- The column says when that was noticed.
ALTER TABLE intents ADD COLUMN spent INTEGER NOT NULL DEFAULT 0;

ALTER TABLE intents ADD COLUMN pieces INTEGER NOT NULL DEFAULT 0;

UPDATE intents SET pieces = counted.pieces
FROM (SELECT substr(id, 1, 16) AS intent, count(*) AS pieces FROM pieces GROUP BY intent) AS counted WHERE intent = id;

-- AddPieces counts them in. They go in many ways, most of them cascades.
CREATE TRIGGER piece_dropped AFTER DELETE ON pieces
BEGIN UPDATE intents SET pieces = pieces - 1 WHERE id = substr(old.id, 1, 16); END;

CREATE INDEX spent_intents ON intents (substr(id, 1, 2), spent) WHERE ended AND pieces = 0;

-- With this, a node's pieces and their states can be read from indexes alone.
CREATE INDEX unsound_pieces ON pieces (node, id, state) WHERE state != 'ok';
