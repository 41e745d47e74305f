CREATE TABLE models (
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    calibration TEXT NOT NULL,
    mass_error REAL,
    mass_uses_depth INTEGER NOT NULL,
    usual_depth REAL
);
CREATE TABLE setups (source_id INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE, setup TEXT NOT NULL);
CREATE TABLE cautions (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    name TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (source_id, name)
);
CREATE TABLE samplings (name TEXT NOT NULL PRIMARY KEY, is_open INTEGER NOT NULL);
CREATE TABLE sampled (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    sampling TEXT REFERENCES samplings,
    usable_ns INTEGER NOT NULL,
    unusable_ns INTEGER NOT NULL,
    UNIQUE (source_id, sampling)
);
CREATE TABLE glimpses (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    frame INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    x_px REAL,
    y_px REAL,
    depth_m REAL,
    sampling TEXT REFERENCES samplings,
    timing_error REAL NOT NULL,
    posture BLOB,
    outlines BLOB NOT NULL,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
CREATE TABLE fish (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    fork_length_m REAL NOT NULL,
    fork_length_sd_m REAL,
    standard_length_m REAL,
    standard_length_sd_m REAL,
    body_depth_m REAL,
    body_depth_sd_m REAL,
    mass_kg REAL,
    mass_sd_kg REAL,
    calibration_error REAL,
    range_m REAL NOT NULL,
    chance REAL NOT NULL CHECK (chance > 0),
    views INTEGER NOT NULL,
    truss TEXT NOT NULL,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
