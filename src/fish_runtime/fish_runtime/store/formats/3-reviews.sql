CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    who TEXT NOT NULL,
    when_utc_ns INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    opening TEXT,
    path TEXT NOT NULL,
    action TEXT NOT NULL,
    time_ns INTEGER NOT NULL,
    frame INTEGER NOT NULL,
    x_px REAL NOT NULL,
    y_px REAL NOT NULL,
    track_id INTEGER,
    direction TEXT CHECK (direction IN ('upstream', 'downstream')),
    species TEXT,
    note TEXT,
    details TEXT NOT NULL,
    undoes INTEGER REFERENCES reviews,
    follows INTEGER REFERENCES reviews,
    scene TEXT NOT NULL
);
CREATE TRIGGER reviews_are_not_changed BEFORE UPDATE ON reviews
BEGIN SELECT RAISE(ABORT, 'reviews are append-only'); END;
CREATE TRIGGER reviews_are_not_deleted BEFORE DELETE ON reviews
BEGIN SELECT RAISE(ABORT, 'reviews are append-only'); END;
CREATE TRIGGER reviews_are_not_replaced BEFORE INSERT ON reviews
WHEN EXISTS (SELECT 1 FROM reviews WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'reviews are append-only'); END;
CREATE INDEX sources_by_opening ON sources (opening);
