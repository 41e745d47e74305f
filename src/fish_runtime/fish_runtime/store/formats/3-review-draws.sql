CREATE TABLE drawings (
    id INTEGER PRIMARY KEY,
    who TEXT NOT NULL,
    when_utc_ns INTEGER NOT NULL,
    asked INTEGER NOT NULL,
    last_key REAL NOT NULL,
    design TEXT NOT NULL
);
CREATE TABLE drawn_footage (
    drawing_id INTEGER NOT NULL REFERENCES drawings,
    fingerprint TEXT NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    upstream INTEGER NOT NULL,
    downstream INTEGER NOT NULL
);
CREATE TABLE draws (
    id INTEGER PRIMARY KEY,
    drawing_id INTEGER NOT NULL REFERENCES drawings,
    fingerprint TEXT NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    upstream INTEGER NOT NULL,
    downstream INTEGER NOT NULL,
    chance REAL NOT NULL,
    sort_key REAL NOT NULL
);
CREATE TABLE draw_counts (
    id INTEGER PRIMARY KEY,
    draw_id INTEGER NOT NULL REFERENCES draws,
    who TEXT NOT NULL,
    when_utc_ns INTEGER NOT NULL,
    upstream INTEGER,
    downstream INTEGER,
    excuse TEXT,
    CHECK (CASE WHEN excuse IS NULL THEN coalesce(min(upstream, downstream), -1) >= 0 ELSE excuse != '' END)
);
