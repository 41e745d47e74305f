CREATE TABLE corrections (
    id INTEGER PRIMARY KEY,
    label TEXT NOT NULL,
    day TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('harvest', 'sample')),
    fish INTEGER NOT NULL,
    mass_kg REAL NOT NULL CHECK (mass_kg > 0),
    reach REAL NOT NULL,
    weighed TEXT NOT NULL CHECK (weighed IN ('live', 'gutted')),
    estimate_kg REAL NOT NULL,
    who TEXT NOT NULL,
    when_utc_ns INTEGER NOT NULL,
    why TEXT NOT NULL
);
CREATE TABLE withdrawals (
    correction_id INTEGER PRIMARY KEY REFERENCES corrections,
    who TEXT NOT NULL,
    when_utc_ns INTEGER NOT NULL,
    why TEXT NOT NULL
);
