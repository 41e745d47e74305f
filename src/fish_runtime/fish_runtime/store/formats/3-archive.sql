CREATE TABLE pieces (
    source_id INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    survey TEXT NOT NULL,
    block TEXT
);
CREATE TABLE files (
    path TEXT NOT NULL PRIMARY KEY,
    stamp TEXT NOT NULL,
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE
);
CREATE INDEX files_by_source ON files (source_id);
CREATE TABLE cuts (earlier TEXT NOT NULL, later TEXT NOT NULL, is_smooth INTEGER NOT NULL, PRIMARY KEY (earlier, later));
CREATE TABLE arrivals (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    track_id INTEGER NOT NULL,
    points BLOB NOT NULL,
    PRIMARY KEY (source_id, track_id)
);
CREATE TABLE track_joins (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    next_source_id INTEGER NOT NULL,
    next_track_id INTEGER NOT NULL,
    shift_ns INTEGER NOT NULL,
    PRIMARY KEY (source_id, track_id),
    UNIQUE (next_source_id, next_track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE,
    FOREIGN KEY (next_source_id, next_track_id) REFERENCES tracks ON DELETE CASCADE
);
