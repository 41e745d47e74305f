ALTER TABLE passages ADD COLUMN confidence REAL;
ALTER TABLE passages ADD COLUMN species TEXT;
CREATE TABLE refused_crossings (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    direction TEXT NOT NULL CHECK (direction IN ('upstream', 'downstream')),
    frame INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    x_px REAL NOT NULL,
    y_px REAL NOT NULL,
    length_px REAL NOT NULL,
    speed_px_s REAL NOT NULL,
    metres_per_px REAL,
    confidence REAL,
    species TEXT,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES refusals ON DELETE CASCADE
);
