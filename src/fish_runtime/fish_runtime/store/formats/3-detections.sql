CREATE TABLE source_detections (
    source_id INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    digest TEXT NOT NULL
);
