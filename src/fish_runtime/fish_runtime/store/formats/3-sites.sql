CREATE TABLE facts (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE clocks (
    source_id INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    stamp_ns INTEGER,
    stamp_origin TEXT,
    is_floating INTEGER NOT NULL,
    doubt TEXT
);
CREATE TABLE clock_corrections (
    path TEXT NOT NULL PRIMARY KEY,
    start TEXT,
    offset_ns INTEGER NOT NULL,
    is_unknown INTEGER NOT NULL
);
CREATE TABLE outages (start_time TEXT NOT NULL, end_time TEXT NOT NULL);
CREATE TABLE hand_counts (
    start_time TEXT NOT NULL,
    end_time TEXT NOT NULL,
    upstream INTEGER NOT NULL,
    downstream INTEGER,
    species TEXT
);
CREATE TABLE stock (day TEXT NOT NULL PRIMARY KEY, fish INTEGER NOT NULL);
CREATE TABLE temperatures (day TEXT NOT NULL PRIMARY KEY, temperature_c REAL NOT NULL);
