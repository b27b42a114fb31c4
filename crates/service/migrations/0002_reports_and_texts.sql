-- Only the newest report of each machine is kept, for all its configs and for each one named apart.
CREATE TABLE reports (
    -- SHA-256 of the reporter's key and the report's scope.
    slot TEXT PRIMARY KEY,
    reporter TEXT NOT NULL,
    id TEXT NOT NULL,
    -- generatedAt, in milliseconds.
    time_ms BIGINT NOT NULL,
    bundle TEXT NOT NULL
);
CREATE INDEX reports_by_reporter ON reports (reporter);

-- What a search reads, in lower case. Renewals repeat it, so each distinct text is stored once.
-- The service fills these in for older receipts when it starts.
CREATE TABLE texts (digest TEXT PRIMARY KEY, words TEXT NOT NULL);
CREATE TABLE receipt_texts (entry TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE INDEX receipt_texts_by_digest ON receipt_texts (digest);
