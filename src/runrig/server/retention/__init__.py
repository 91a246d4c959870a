"""How long logs and history are kept, and the removal of what is older."""
