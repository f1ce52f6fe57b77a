"""The SQLite store. Each module holds the queries of one subject."""
