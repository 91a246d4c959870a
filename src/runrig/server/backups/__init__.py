"""One file that holds a server's records, keys and files, and a home that is made from it."""
