CREATE TABLE sites (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    site_id INTEGER NOT NULL REFERENCES sites,
    job TEXT NOT NULL,
    started_utc_ns INTEGER NOT NULL,
    settings TEXT NOT NULL,
    versions TEXT NOT NULL,
    point_format TEXT NOT NULL
);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    site_id INTEGER NOT NULL REFERENCES sites,
    fingerprint TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL,
    opening TEXT,
    assumed_fps REAL
);
CREATE INDEX sources_by_path ON sources (path);
CREATE TABLE anchors (
    source_id INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    utc_ns INTEGER NOT NULL,
    origin TEXT NOT NULL
);
CREATE TABLE segments (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    run_id INTEGER NOT NULL REFERENCES runs,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER,
    frames INTEGER NOT NULL,
    width_px INTEGER NOT NULL,
    height_px INTEGER NOT NULL,
    problem TEXT,
    PRIMARY KEY (source_id, start_ns)
);
CREATE TABLE effort (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    run_id INTEGER NOT NULL REFERENCES runs,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL CHECK (end_ns > start_ns),
    usable INTEGER NOT NULL
);
CREATE INDEX effort_by_end ON effort (source_id, end_ns);
CREATE TABLE tracks (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    track_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    is_open INTEGER NOT NULL,
    points BLOB NOT NULL,
    PRIMARY KEY (source_id, track_id)
);
CREATE INDEX tracks_by_start ON tracks (source_id, start_ns, track_id);
CREATE INDEX open_tracks ON tracks (source_id) WHERE is_open;
CREATE TABLE passages (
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
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
CREATE TABLE refusals (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
CREATE TABLE outputs (name TEXT NOT NULL, fingerprint TEXT NOT NULL, PRIMARY KEY (name, fingerprint));
