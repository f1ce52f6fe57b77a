-- At most one row: a salted scrypt hash of the page's password.
CREATE TABLE web_password (
    body BLOB NOT NULL
);
