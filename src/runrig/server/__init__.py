"""The server: people, records and the REST API. Each feature has a folder with its tables and routes."""
